// @ts-check
// Asks the daemon to take back this operator's latest act.

import { attempt, perform } from "../core/act.js";
import { refresh } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { pageById } from "./batch.js";

/** @type {Promise<unknown>} */
let last = Promise.resolve();
let underWay = 0;

/** An answer must wait meanwhile: it would be undone in place of the last one, or go to another page. */
export function isUndoing() {
  return underWay > 0;
}

/** @param {string} [batch] @param {(page: Wire.Page) => void} [show] */
async function undo(batch, show) {
  /** @type {Wire.Undone} */
  const { act, obstacle, page: id } = await perform("undo", { batch });
  await refresh("page", id);
  const page = pageById(id);
  if (page) show?.(page);
  if (obstacle) toast(`Not undone. ${act}. ${obstacle}`, "warn");
  else toast(`Undone. ${act}`);
}

/**
 * @param {string} [batch] Only an act in this batch is undone.
 * @param {(page: Wire.Page) => void} [show] Gets the page that the act was about.
 */
export function undoCommand(batch, show) {
  function run() {
    underWay += 1;
    last = last.then(() => attempt(() => undo(batch, show))).finally(() => underWay--);
    return last;
  }
  return { key: "U", label: "Undo", run };
}
