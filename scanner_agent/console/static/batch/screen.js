// The Batch screen: all pages as thumbnails, to review and put in order many at a time.

import { act, whenOver } from "../core/act.js";
import { h } from "../core/dom.js";
import { Glance } from "../core/pace.js";
import { goTo } from "../core/route.js";
import { activeClasses, scannerIsBusy, station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { count, retakeWords, SOURCES } from "../core/words.js";
import { askTitle } from "../outbox/title.js";
import { answer, canTakeClass, digitCommands, giveClass } from "../pages/answers.js";
import { batch, latest, waits } from "../pages/batch.js";
import { editCommands, either } from "../pages/edits.js";
import { labelCommand } from "../pages/labels.js";
import { pickClass } from "../pages/picker.js";
import { undoCommand } from "../pages/undo.js";
import { showPage } from "../scan/current.js";
import { paperCommands, sourceFor, startRun } from "../scan/paper.js";
import { banner } from "../scan/prompt.js";
import { button, chip, empty, kbd, segments } from "../ui/controls.js";
import { showsDetails } from "../ui/details.js";
import { ask, openMenu } from "../ui/dialog.js";
import { chooseBatch, size } from "./chooser.js";
import { editDetails } from "./details.js";
import { askWhereToMove, finishBatch, setUpBatch } from "./dialogs.js";
import { exportBatch } from "./export.js";
import { isScattered, regroup, views } from "./filters.js";
import { columns, grid, revealCursor, rowsInSight, scrollToStart, wasInSight } from "./grid.js";
import { openRefeed } from "./refeed.js";
import { extendTo, selectAll, selected, selection, selectOnly } from "./selection.js";

export const title = "Batch";
export const key = "B";

let filter = "all";
/** The page that the cursor went on to by itself, after an answer. */
let steppedTo = null;
const stepGlance = new Glance();

function items() {
  if (!(filter in views())) filter = "all";
  const { arrange, picks } = views()[filter];
  return arrange(batch.pages.filter(picks));
}

function chooseFilter(name) {
  filter = name;
  regroup();
  selectAll([]);
  selection.cursor = null;
  scrollToStart();
}

function point(page) {
  steppedTo = null;
  selectOnly(page);
  revealCursor();
}

function open(page) {
  showPage(page);
  goTo("scan");
}

function cursorCommands(pages) {
  const at = pages.findIndex(({ id }) => id === selection.cursor);
  const screenful = columns() * rowsInSight();
  const steps = { "←": -1, "→": 1, "↑": -columns(), "↓": columns(), PageUp: -screenful, PageDown: screenful };
  const places = Object.entries(steps).map(([key, step]) => [key, at < 0 ? 0 : at + step]);
  const commands = {
    arrows: { key: "arrows", keys: "← ↑ → ↓", label: "Select a page" },
    shiftArrows: { key: "arrows", keys: "Shift+arrows", label: "Select more" },
  };
  for (const [key, place] of [...places, ["Home", 0], ["End", pages.length]]) {
    const page = pages[Math.max(0, Math.min(place, pages.length - 1))];
    const common = { enabled: Boolean(page), hidden: true };
    commands[key] = { ...common, key, run: () => point(page) };
    commands[`Shift+${key}`] = {
      ...common,
      key: `Shift+${key}`,
      run() {
        extendTo(page, pages);
        revealCursor();
      },
    };
  }
  return commands;
}

/** Call `say` unless it would go to pages that the operator has not seen. */
async function ifSeen(pages, say) {
  if (pages.length === 1 && pages[0].id === steppedTo && !stepGlance.saw(steppedTo)) {
    return toast("Not taken: the cursor has only just moved on. Look, and answer again.", "warn", "key");
  }
  const unseen = pages.length > 1 ? pages.filter((page) => !wasInSight(page)).length : 0;
  const text = `You have not scrolled to ${unseen} of the ${pages.length} selected pages.`;
  if (!unseen || (await ask("Answer for pages that you have not seen?", text, "Answer for all"))) say();
}

function selectionCommands(shown) {
  const pages = shown.map(({ page }) => page);
  const chosen = selected(pages);
  const enabled = chosen.length > 0;
  const band = shown.find(({ page }) => page.id === selection.cursor)?.band ?? shown[0]?.band;

  /** In the review list the answered pages leave, and the cursor goes on to the next. */
  function answering(say) {
    const next = pages[pages.indexOf(chosen.at(-1)) + 1];
    return ifSeen(chosen, () => {
      say();
      if (filter !== "review" || !next || chosen.map(latest).some(waits)) return;
      point(next);
      steppedTo = next.id;
      stepGlance.shows(steppedTo);
    });
  }
  // A thumbnail says nothing of sharpness, so that is left to the Scan screen.
  const acceptChosen = () => answer(chosen, "accept", { task: "content" });
  const give = (task, name, newClass) => answering(() => giveClass(chosen, task, name, newClass));
  const scanAt = (key, label, place) => ({
    key,
    label: [label, SOURCES[sourceFor(place)]?.toLowerCase()].filter(Boolean).join(": "),
    enabled: chosen.length === 1 && station.status.scanner.state !== "none",
    run: () => startRun("scan", { source: sourceFor(place), [place]: chosen[0].id }),
  });
  return {
    ...cursorCommands(pages),
    selectBand: {
      key: "A",
      label: "Select the document or group",
      run: () => selectAll(shown.filter((item) => item.band === band).map(({ page }) => page)),
    },
    selectAll: { key: "Ctrl+A", label: "Select all", run: () => selectAll(pages) },
    selectNone: { key: "Esc", label: "Select none", run: () => selectAll([]) },
    accept: {
      key: "Enter",
      label: filter === "stack" ? "Confirm the cuts" : "Accept",
      enabled,
      run: () => answering(filter === "stack" ? () => answer(chosen, "confirm-start") : acceptChosen),
    },
    ...digitCommands(give, enabled),
    other: {
      key: "N",
      label: "Class…",
      enabled,
      run: () =>
        canTakeClass(chosen) &&
        pickClass(`Give ${count(chosen.length, "page")} a class`, "content", (...picked) =>
          give("content", ...picked),
        ),
    },
    open: { key: "O", label: "Open", enabled, run: () => open(chosen[0]) },
    ...editCommands(chosen),
    move: { key: "M", label: "Move", enabled, run: () => askWhereToMove(chosen) },
    title: {
      key: "Shift+T",
      label: "Give the document a title…",
      enabled: enabled && chosen[0].document !== null,
      run: () => {
        const titled = batch.pages.find((page) => page.document === chosen[0].document && page.title);
        askTitle(chosen[0].id, titled?.title ?? null);
      },
    },
    label: labelCommand(chosen),
    insert: scanAt("I", "Scan a page to go before it", "before"),
    replace: scanAt("Shift+I", "Scan a page to replace it", "replace"),
    undo: undoCommand(batch.info?.name, point),
  };
}

async function rejudge() {
  const outcome = await act("rejudge", { batch: batch.info.name });
  if (!outcome) return;
  whenOver(outcome.job, ({ message, done, result }) =>
    message
      ? toast(message, "bad")
      : toast(`Judged ${count(done, "page")} again, and accepted ${result.accepted ?? 0}.`),
  );
}

export function commands(shown = items()) {
  const { info } = batch;
  const names = Object.keys(views());
  const first = batch.pages.find(waits);

  return {
    ...selectionCommands(shown),
    filter: {
      key: "V",
      label: "Next view",
      run: () => chooseFilter(names[(names.indexOf(filter) + 1) % names.length]),
    },
    review: { key: "W", label: "Review one by one", enabled: Boolean(first), run: () => open(first) },
    rejudge: { key: "Shift+J", label: "Judge again", enabled: Boolean(first), run: rejudge },
    regroup: {
      key: "Shift+V",
      label: "Group again",
      enabled: filter === "review" && isScattered(shown),
      run: () => chooseFilter(filter),
    },
    refeed: {
      key: "G",
      label: retakeWords().open,
      enabled: batch.pages.some((page) => page.refeed),
      run: openRefeed,
    },
    export: { key: "E", label: "Export…", enabled: info?.pages > 0, run: () => exportBatch(info) },
    create: { key: "Shift+N", label: "New batch…", run: () => setUpBatch(null) },
    choose: { key: "Shift+B", label: "Show another batch", enabled: Boolean(info), run: chooseBatch },
    details: { label: "Details…", enabled: Boolean(info), run: () => editDetails(info) },
    setUp: { label: "Settings…", run: () => setUpBatch(info) },
    finish: {
      key: "Shift+F",
      label: "Finish…",
      enabled: Boolean(info) && info.state !== "finished",
      run: () => finishBatch(info),
    },
    ...paperCommands(),
  };
}

const withoutKey = (command) => ({ ...command, key: null });

function heading(all) {
  const { name, book, state, sheets, expected_sheets: expected } = batch.info;
  const { folder_only: folderOnly } = station.status.kind;
  const counts = [book.title, size(batch.info), !folderOnly && count(sheets, "sheet"), expected && `${expected} expected`];
  return h(
    "div.heading",
    null,
    h(
      "h1",
      null,
      h(
        "button.batch-name",
        { title: all.choose.label, onclick: all.choose.run },
        h("span.name", null, name),
      ),
    ),
    chip(state, { paused: "bad", scanning: "busy", finished: "good" }[state]),
    h("small", null, counts.filter(Boolean).join(", ")),
    h("div.spacer"),
    [all.create, all.details, all.setUp, all.finish].map((command) => button(withoutKey(command), "quiet")),
    button(all.export),
  );
}

function filterRow(all) {
  const options = Object.entries(views()).map(([name, { label, picks, tally = (pages) => pages.length }]) => [
    name,
    [label, h("small", null, tally(batch.pages.filter(picks)).toLocaleString("en"))],
  ]);
  return h(
    "div.heading",
    null,
    segments("View", options, filter, chooseFilter),
    kbd(all.filter.key),
    h("div.spacer"),
    all.regroup.enabled && button(all.regroup, "quiet"),
    all.rejudge.enabled && showsDetails() && button(all.rejudge, "quiet"),
    all.refeed.enabled && button(all.refeed, all.review.enabled ? null : "primary"),
    all.review.enabled && button({ ...all.review, label: "Review" }, "primary"),
  );
}

function actionBar(all, chosen) {
  const cut = either(all.start, all.join);
  const more = [
    all.same,
    all.blank,
    all.separator,
    all.title,
    ...(station.status.kind.unit === "page" ? [all.label] : []),
    all.waive,
    all.withdraw,
    all.crop,
    all.rotateBack,
    all.turn,
    ...(station.status.kind.folder_only ? [] : [all.insert, all.replace]),
    ...(batch.info.divided ? [] : [cut]),
    all.selectBand,
    all.erase,
  ];
  const legend = activeClasses("content")
    .filter(({ digit }) => digit !== null)
    .map(({ digit, name }) => button({ ...all[digit], label: name }, "small quiet class-name"));
  const edits = [all.open, all.rotate, ...(batch.info.divided ? [cut] : []), all.move, either(all.discard, all.restore)];
  return h(
    "div.actions.card",
    null,
    h("div", null, button(all.accept, "small primary"), legend, button(all.other, "small quiet")),
    h(
      "div",
      null,
      h("strong", null, chosen ? `${chosen.toLocaleString("en")} selected` : "Select pages"),
      edits.map((command) => button(command, "small quiet")),
      button(
        { label: "More…", enabled: chosen > 0, run: () => openMenu(count(chosen, "page"), more) },
        "small quiet",
      ),
      h("div.spacer"),
      button(all.undo, "small quiet"),
    ),
  );
}

export function view() {
  const shown = items();
  const all = commands(shown);
  if (!batch.info) {
    const advice =
      "New pages go to a batch named for today. Or start one with a name of your own.";
    return batch.loaded && empty("page", "No batch yet", advice, button(all.create, "primary"));
  }
  const { scanner, batch: current } = station.status;
  return [
    (scannerIsBusy() || scanner.state === "fault" || current?.state === "paused") && banner(),
    heading(all),
    filterRow(all),
    shown.length
      ? grid(shown, open, views()[filter].compact)
      : empty(filter === "all" ? "page" : "done", "Nothing here", views()[filter].none),
    batch.pages.length > 0 && actionBar(all, selected(shown.map(({ page }) => page)).length),
  ];
}
