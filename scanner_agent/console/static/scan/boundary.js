// The question whether a page starts a document. It is shown beside the page before it.

import { h } from "../core/dom.js";
import { pageState, percent, sheet } from "../core/words.js";
import { answer } from "../pages/answers.js";
import { batch, pageById } from "../pages/batch.js";
import { button, chip } from "../ui/controls.js";
import { master, picture, thumbnail } from "../ui/pictures.js";
import { moveOn } from "./current.js";
import { lens, pointerHandlers } from "./loupe.js";
import { ifSeen, watchedImage } from "./seen.js";
import { classButtons } from "./verdicts.js";
import { pictureSize } from "./viewer.js";

/** Say where the page belongs. With a `label` in `args`, this is "a new invoice starts here". */
export function answerStart(page, kind, args) {
  answer([page], kind, args);
  moveOn();
}

/** They take the places of the commands that accept a class, cut and join. */
export function boundaryCommands(page) {
  const { suggested } = page.questions[0];
  return {
    accept: {
      key: "Enter",
      label: "Accept",
      enabled: Boolean(suggested),
      run: ifSeen(() => answerStart(page, suggested), { confirms: true }),
    },
    start: { key: "T", label: "It starts a new document", run: ifSeen(() => answerStart(page, "start")) },
    join: { key: "J", label: "It goes with the one before", run: ifSeen(() => answerStart(page, "join")) },
  };
}

export function figure(page, isAsked, caption) {
  const capture = master(page);
  const extents = page.rotation % 180 ? [capture.height, capture.width] : [capture.width, capture.height];
  return h(
    "figure",
    { key: page.id },
    h(
      "div.glass",
      null,
      h(
        "div.paper",
        { style: { "--ratio": extents[0] / extents[1] }, ...(isAsked && pointerHandlers) },
        thumbnail(page, isAsked && watchedImage(page)),
        !capture.pruned && picture(page, { capture: capture.id, size: pictureSize() }),
        isAsked && lens(page, capture, extents),
      ),
    ),
    h("figcaption", null, caption),
  );
}

export function pairViewer(page) {
  const previous = pageById(page.boundary.previous);
  return h(
    "div.viewer",
    null,
    previous && figure(previous, false, `${sheet(previous)}, the page before`),
    figure(page, true, h("strong", null, sheet(page))),
  );
}

function guessInWords({ starts, confidence, doubt }) {
  if (doubt === "untrained") return "The station has not learnt yet where documents start.";
  const guess = `The station guesses that it ${starts ? "does" : "does not"}`;
  if (doubt === "unfamiliar") return `${guess}, but has seen no pages like these.`;
  if (doubt === "ambiguous") return `${guess}, but the page numbers do not run on.`;
  return `${guess}, and is ${percent(Math.min(confidence, 0.99))} sure.`;
}

export function boundaryPanel(page, all, choose) {
  const { word, meaning } = pageState(page.state);
  const { text, suggested } = page.questions[0];
  const guessed = all[suggested];
  return h(
    "aside.panel.card",
    { "aria-label": "Verdicts" },
    h(
      "header",
      null,
      h("h2", null, sheet(page)),
      h("small", null, batch.info.name),
      chip(word, "warn", meaning),
    ),
    h(
      "div.panel-body",
      null,
      h(
        "div.note.warn",
        null,
        h("p", null, h("strong", null, text)),
        h("p", null, guessInWords(page.boundary)),
      ),
      h(
        "div.boundary-answers",
        null,
        [all.start, all.join].map((command) =>
          button(command, command === guessed ? "large primary" : "large"),
        ),
      ),
      h(
        "section",
        { "aria-label": "A new document of a class" },
        h("h3", null, "Or it starts a new…"),
        h("div.class-keys", null, classButtons("content", null, null, choose), button(all.other, "other")),
      ),
    ),
    h("footer", null, button(all.undo, "large"), button(all.accept, "large")),
  );
}
