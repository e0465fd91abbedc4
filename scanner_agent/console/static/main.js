// Puts the console together.

import * as batchScreen from "./batch/screen.js";
import * as classesScreen from "./classes/screen.js";
import { reportJobs } from "./core/act.js";
import { operator } from "./core/api.js";
import { h, mount, redraw } from "./core/dom.js";
import { listenToKeys } from "./core/keys.js";
import { flush, unsent } from "./core/outbox.js";
import { ignoreDoubles } from "./core/pace.js";
import { goTo, screenName } from "./core/route.js";
import { listen, station, watch } from "./core/station.js";
import { toasts } from "./core/toasts.js";
import * as learningScreen from "./learning/screen.js";
import * as outboxScreen from "./outbox/screen.js";
import { fetchBatch } from "./pages/batch.js";
import { findPage } from "./pages/find.js";
import * as pairsScreen from "./pairs/screen.js";
import * as reportScreen from "./report/screen.js";
import { followPages } from "./scan/current.js";
import { followPause, isStarting } from "./scan/paper.js";
import { fetchQuestions, tellCleared } from "./scan/questions.js";
import * as scanScreen from "./scan/screen.js";
import { empty } from "./ui/controls.js";
import { detailsCommand } from "./ui/details.js";
import { dialog } from "./ui/dialog.js";
import { applyTheme, askName, header, outage, showKeys } from "./ui/shell.js";

/** Each has a `title`, a `key`, `commands()` and `view()`, and may have a watcher, `update(changes)`. */
const SCREENS = {
  scan: scanScreen,
  batch: batchScreen,
  classes: classesScreen,
  learning: learningScreen,
  outbox: outboxScreen,
  report: reportScreen,
  pairs: pairsScreen,
};

const find = { key: "/", label: "Find a page", run: findPage };
const help = { key: "?", label: "Keys", run: () => showKeys(commands()), hidden: true };

function screen() {
  return Object.hasOwn(SCREENS, screenName()) ? SCREENS[screenName()] : scanScreen;
}

function commands() {
  return [
    ...(station.status ? Object.values(screen().commands()) : []),
    ...Object.entries(SCREENS).map(([name, { key, title }]) => ({
      key,
      label: `Go to ${title}`,
      run: () => goTo(name),
    })),
    detailsCommand(),
    find,
    help,
  ];
}

function view() {
  const content = station.status
    ? screen().view()
    : empty("scan", "Looking for the daemon", "This page goes on by itself as soon as the daemon answers.");
  return [
    header(SCREENS, find, help),
    outage(),
    h("main", { key: screen().title }, content),
    toasts(),
    dialog(),
  ];
}

watch(fetchBatch);
watch((changes) => screen() === scanScreen && fetchQuestions(changes));
watch(tellCleared);
watch(() => followPages(isStarting()));
watch(followPause);
watch((changes) => screen().update?.(changes));
watch(reportJobs);

applyTheme();
mount(document.getElementById("console"), view);
ignoreDoubles();
listenToKeys(commands);
listen();
flush();
if (!operator()) askName();

window.addEventListener("resize", redraw);
window.addEventListener("beforeunload", (event) => {
  if (unsent().count) event.preventDefault();
});
