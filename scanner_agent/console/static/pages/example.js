// One page or example in a dialog, wherever it came from, to look at, relabel or withdraw.

import { attempt, change } from "../core/act.js";
import { h } from "../core/dom.js";
import { goTo } from "../core/route.js";
import { showPage } from "../scan/current.js";
import { closingButton, openDialog } from "../ui/dialog.js";
import { master, picture, thumbnail } from "../ui/pictures.js";
import { CLASS_ANSWERS, seen } from "./answers.js";
import { showBatch } from "./batch.js";
import { pickClass } from "./picker.js";

const PICTURE_PIXELS = 1200;

/** Go to a page on the Scan screen, in its own batch. */
export async function openInBatch(page) {
  await showBatch(page.batch_name);
  showPage(page);
  goTo("scan");
}

export function openExample(page, task) {
  const label = page.validated[task];
  const say = (answer, args) => change("answer", { pages: [page.id], seen: seen([page]), answer, ...args });
  const relabel = (name, newClass) => say(CLASS_ANSWERS[task], { label: name, ...newClass });
  const commands = [
    { label: "Change class…", run: () => pickClass(`What is ${page.name}?`, task, relabel) },
    { label: "Withdraw", enabled: Boolean(label), run: () => attempt(() => say("withdraw", { task })) },
    page.batch !== null && { label: "Show in its batch", run: () => openInBatch(page) },
  ];
  const hasCapture = master(page)?.pruned === false;
  openDialog({
    title: page.name,
    wide: true,
    body: () => [
      h(
        "div.heading",
        null,
        h("p.spacer", null, label ? `An example of ${label}.` : "It is an example of no class."),
        commands.filter(Boolean).map((command) => closingButton(command)),
      ),
      h("div.thumb.whole", null, hasCapture ? picture(page, { size: PICTURE_PIXELS }) : thumbnail(page)),
    ],
  });
}
