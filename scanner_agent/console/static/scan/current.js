// Which page the Scan screen shows. A page that the operator is being asked about, or went to, stays
// until they leave it or lay another on the glass: a key must never land on a page that just slid in.

import { station } from "../core/station.js";
import { batch, pageById, showBatch, waits } from "../pages/batch.js";

let shown = null;
let staying = false;
let lastOnGlass;

export function currentPage() {
  return pageById(shown);
}

export function isOnGlass(page) {
  return page.id === station.status.scanner.page;
}

export function showPage(page) {
  shown = page.id;
  staying = true;
}

/** From now on, show what the scanner brings. */
export function followScanner() {
  staying = false;
  showBatch(null);
}

/** The next that waits after the one on show, round the batch. */
export function nextWaiting() {
  const at = batch.pages.indexOf(currentPage());
  return [...batch.pages.slice(at + 1), ...batch.pages.slice(0, Math.max(at, 0))].find(waits);
}

/** After an answer. The page on the glass stays, for its rescan to be seen. */
export function moveOn() {
  const page = currentPage();
  if (!page || waits(page) || isOnGlass(page)) return;
  const next = nextWaiting();
  if (next) showPage(next);
  else staying = batch.info.state !== "scanning";
}

/** A watcher. */
export function followPages() {
  const onGlass = pageById(station.status.scanner.page);
  if (onGlass && onGlass.id !== lastOnGlass) {
    lastOnGlass = onGlass.id;
    showPage(onGlass);
  } else if (!staying || !currentPage()) {
    const page =
      onGlass ?? batch.pages.find(waits) ?? batch.pages.findLast((one) => one.state !== "matching");
    shown = page?.id ?? null;
    staying = Boolean(page && waits(page));
  }
}
