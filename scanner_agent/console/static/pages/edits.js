// @ts-check
// The commands that edit pages, on any screen that shows them. Each key always says the same thing.

import { act, whenOver } from "../core/act.js";
import { post } from "../core/outbox.js";
import { toast } from "../core/toasts.js";
import { count } from "../core/words.js";
import { answer, seen, takes } from "./answers.js";
import { pageById } from "./batch.js";
import { cropCommand } from "./crop.js";

/** @param {Wire.Page} page @param {Wire.Capture} capture */
export function chooseMaster(page, capture) {
  answer([page], "master", { capture: capture.id });
}

/**
 * Put pages before or after another, or with neither at the end.
 * @param {Wire.Page[]} pages @param {Wire.Page} [before] @param {Wire.Page} [after]
 */
export function move(pages, before, after) {
  const beside = before ?? after;
  answer(pages, "move", { before: before?.id, after: after?.id }, beside ? [beside] : []);
}

/** For a page and its twin, or for the later of two pages and the earlier. @param {Wire.Page[]} pages */
function sameCommand(pages) {
  const [other, page] = pages.length === 1 ? [pageById(pages[0].twin), pages[0]] : pages;
  const enabled = Boolean(other) && pages.length <= 2 && page.state !== "discarded";
  const run = () =>
    other &&
    post("same_page", { page: page.id, same_as: other.id, seen: seen([page, other]) }, [page, other]);
  return { key: "Q", label: "It is the same page", enabled, run };
}

/** The daemon asks first, and says what it cannot reach. @param {Wire.Page[]} pages */
async function erase(pages) {
  const outcome = await act("erase", { pages: pages.map(({ id }) => id) });
  /** @param {Wire.Job} job */
  const report = ({ message }) =>
    message ? toast(message, "bad") : toast(`Erased ${count(pages.length, "page")}.`);
  if (outcome) whenOver(outcome.job, report);
}

/**
 * `applies` says that a command would change one of the pages, so that its button is worth showing.
 * @param {Wire.Page[]} pages
 */
export function editCommands(pages) {
  /**
   * @param {?string} key @param {string} label @param {import("./answers.js").AnswerKind} kind
   * @param {Partial<Wire.Ops["answer"]["args"]>} [args]
   */
  const command = (key, label, kind, args) => ({
    key,
    label,
    enabled: pages.length > 0,
    applies: pages.some((page) => takes(page, kind)),
    run: () => answer(pages, kind, args),
  });
  /** @param {ReturnType<typeof command>} one */
  const onlyIfItApplies = (one) => ({ ...one, enabled: one.applies });
  const blank = command(null, "Mark as blank", "blank");
  const separator = command(null, "Mark as a separator", "separator");
  return {
    rotate: command("R", "Rotate", "rotate", { degrees: 90 }),
    rotateBack: command("Shift+R", "Rotate to the left", "rotate", { degrees: 270 }),
    turn: command("H", "Rotate half a turn", "rotate", { degrees: 180 }),
    crop: cropCommand(pages),
    start: command("T", "Cut", "start"),
    join: command("J", "Join", "join"),
    same: sameCommand(pages),
    discard: command("Delete", "Discard", "discard"),
    restore: command("Shift+Delete", "Restore", "restore"),
    erase: { key: null, label: "Erase for good…", enabled: pages.length > 0, run: () => erase(pages) },
    blank: blank.applies ? blank : command(null, "Mark as not blank", "not-blank"),
    separator: separator.applies ? separator : command(null, "Mark as no separator", "not-separator"),
    waive: onlyIfItApplies(command("K", "Keep as it is", "waive")),
    withdraw: onlyIfItApplies(command("Backspace", "Withdraw the answer", "withdraw")),
  };
}

/**
 * Of a command and its opposite, the one to show a button for.
 * @template {{applies?: boolean}} T
 * @param {T} usual @param {T} opposite
 */
export function either(usual, opposite) {
  return opposite.applies && !usual.applies ? opposite : usual;
}
