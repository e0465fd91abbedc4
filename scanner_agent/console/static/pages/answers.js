// @ts-check
// Sends the operator's answers about pages. The daemon says which answers a page takes, and carries them out.

import { post } from "../core/outbox.js";
import { activeClasses } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { sheetInText } from "../core/words.js";
import { latest, pageById } from "./batch.js";
import { isUndoing } from "./undo.js";

/** @typedef {Wire.Page["answers"][number]} AnswerKind */
/** @typedef {"content" | "quality"} Task */
/** @typedef {{protocol: ?string}} NewClass */

/** The answer that gives a class of each task. @type {Record<Task, AnswerKind>} */
export const CLASS_ANSWERS = { content: "class", quality: "sharpness" };

/** @param {Wire.Page} page @param {AnswerKind} kind */
export function takes(page, kind) {
  return page.answers.includes(kind);
}

/** Whether a page waits for a class and has none to accept. @param {Wire.Page} page */
export function needsClass(page) {
  return page.questions.some(({ kind, suggested }) => kind === "class" && !suggested);
}

/** The `seen` of a request: the revisions that were on show. @param {Wire.Page[]} pages */
export function seen(pages) {
  return Object.fromEntries(pages.map(({ id, revision }) => [id, revision]));
}

/**
 * Send one answer about these pages. The questions that it settles go at once, so that the next can come.
 * @param {Wire.Page[]} pages
 * @param {AnswerKind} kind
 * @param {Partial<Wire.Ops["answer"]["args"]>} [args]
 * @param {Wire.Page[]} [beside] Other pages that the answer relies on.
 */
export function answer(pages, kind, args = {}, beside = []) {
  if (isUndoing()) return toast("Not taken: an undo is under way.", "warn", "key");
  const shown = [...pages, ...beside];
  post("answer", { pages: pages.map(({ id }) => id), answer: kind, seen: seen(shown), ...args }, shown);
  /** @type {AnswerKind[]} */
  const given = kind === "start" && args.label ? [kind, "class"] : [kind];
  for (const page of pages.map(latest)) {
    page.questions = page.questions.filter(({ answers }) => !given.some((one) => answers.includes(one)));
  }
}

/**
 * Whether these pages take a content class. If they do not, the operator is told why.
 * @param {Wire.Page[]} pages
 */
export function canTakeClass(pages) {
  const doubt = pages.length === 1 && pageById(pages[0].doubt_before);
  const question = doubt && `whether ${sheetInText(doubt)} starts a document`;
  if (question) toast(`Not taken: say first ${question}.`, "warn", "key");
  return !doubt;
}

/** @param {Wire.Page[]} pages @param {Task} task @param {string} label @param {NewClass} [newClass] */
export function giveClass(pages, task, label, newClass) {
  if (task === "quality" || canTakeClass(pages)) answer(pages, CLASS_ANSWERS[task], { label, ...newClass });
}

/**
 * A digit for each content class, and with Shift for each quality class.
 * @param {(task: Task, name: string) => unknown} choose
 * @param {boolean} enabled
 */
export function digitCommands(choose, enabled) {
  /** @type {Record<string, object>} */
  const commands = {
    content: { key: "digit", keys: "1 … 0", label: "Give a content class" },
    quality: { key: "digit", keys: "Shift+1 … 0", label: "Give a quality class" },
  };
  for (const task of /** @type {const} */ (["content", "quality"])) {
    for (const { digit, name } of activeClasses(task).filter((one) => one.digit !== null)) {
      const key = task === "content" ? `${digit}` : `Shift+${digit}`;
      commands[key] = { key, run: () => choose(task, name), enabled, hidden: true };
    }
  }
  return commands;
}
