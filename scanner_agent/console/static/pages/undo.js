// The changes made on this console, latest last, each with the way to take it back.

import { toast } from "../core/toasts.js";
import { batch } from "./batch.js";

const done = [];

/** `revert()` returns false if nothing is left to take back. `page` is shown afterwards. */
export function remember(what, page, revert) {
  done.push({ what, page, revert });
  toast(what);
}

export function undoCommand(show) {
  const last = done.findLast(({ page }) => page.batch === batch.info?.id);
  function run() {
    done.splice(done.indexOf(last), 1);
    if (last.revert() === false) toast(`Not undone, as it has been changed since. ${last.what}`, "warn");
    else toast(`Undone. ${last.what}`);
    show(last.page);
  }
  return { key: "U", label: "Undo", run, enabled: Boolean(last) };
}
