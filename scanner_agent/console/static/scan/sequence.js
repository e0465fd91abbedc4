// @ts-check
// The question whether a leaf is missing or misplaced. The pages on either side of the jump are shown together.

import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { pageState, sheet } from "../core/words.js";
import { answer, takes } from "../pages/answers.js";
import { batch, pageById } from "../pages/batch.js";
import { labelCommand } from "../pages/labels.js";
import { button, chip } from "../ui/controls.js";
import { figure } from "./boundary.js";
import { moveOn, showPage } from "./current.js";
import { sourceFor, startRun } from "./paper.js";
import { ifSeen } from "./seen.js";

/** @param {Wire.Page} page */
export function asksSequence(page) {
  return page.questions[0]?.kind === "sequence";
}

/**
 * Enter does nothing here: a hand that accepts page after page must not pass a missing leaf.
 * @param {Wire.Page} page
 */
export function sequenceCommands(page) {
  /** @param {string} key @param {string} label @param {import("../pages/answers.js").AnswerKind} kind */
  const command = (key, label, kind) => ({
    key,
    label,
    enabled: takes(page, kind),
    run: ifSeen(() => {
      answer([page], kind);
      moveOn();
    }),
  });
  return {
    accept: { key: "Enter", label: "Accept", enabled: false },
    waive: command("K", "The original is so", "as-printed"),
    skipBlanks: command("Shift+K", "I skip blank pages", "skip-blanks"),
    insert: {
      key: "I",
      label: "Scan a page to go between",
      enabled: station.status.scanner.state !== "none" && Boolean(page.sequence_break?.missing),
      run: () => startRun("scan", { source: sourceFor("before"), before: page.id }),
    },
    label: labelCommand([page]),
  };
}

/** @param {Wire.Page} page */
export function sequenceViewer(page) {
  const previous = pageById(page.sequence_break?.previous);
  /** @param {Wire.Page} one */
  const caption = (one) => [h("strong", null, `Page ${one.page_label}`), h("small", null, sheet(one))];
  return h(
    "div.viewer",
    null,
    previous && figure(previous, false, caption(previous)),
    figure(page, true, caption(page)),
  );
}

/** @param {Wire.Page} page */
function advice(page) {
  if (!page.sequence_break?.missing) {
    return "A leaf may be out of order, or there twice. Move or discard it on the Batch screen.";
  }
  const add = station.status.kind.folder_only ? "Capture it, and" : "Scan it now, or";
  return `A leaf may have been skipped. ${add} move it here on the Batch screen if it came elsewhere.`;
}

/** @param {Wire.Page} page @param {ReturnType<typeof sequenceCommands> & {undo: ReturnType<typeof labelCommand>}} all */
export function sequencePanel(page, all) {
  const { word, meaning } = pageState(page.state);
  const offered = [all.insert, all.waive, all.skipBlanks, all.label].filter(({ enabled }) => enabled);
  return h(
    "aside.panel.card",
    { "aria-label": "Verdicts" },
    h("header", null, h("h2", null, sheet(page)), chip(word, "warn", meaning)),
    h(
      "div.panel-body",
      null,
      h(
        "div.note.warn",
        null,
        h("p", null, h("strong", null, page.questions[0].text)),
        h("p", null, advice(page)),
      ),
      h("div.boundary-answers", null, ...offered.map((command) => button(command, "large"))),
    ),
    h("footer", null, button(all.undo, "large")),
  );
}

/**
 * A gap is sure only a page or two later, when the screen has gone on. This stands until it is dealt with.
 * @param {Wire.Page} shown
 */
export function sequenceReminder(shown) {
  const page = /** @type {Wire.Page[]} */ (batch.pages).find(asksSequence);
  if (!page || asksSequence(shown)) return null;
  const look = button(
    { key: null, enabled: true, label: "Compare them", run: () => showPage(page) },
    "small",
  );
  return h("div.note.warn.reminder", { role: "alert" }, h("strong", null, page.questions[0].text), look);
}
