// Which page the Scan screen shows. A page that the operator is being asked about, or went to, stays
// until they leave it or lay another on the glass: a key must never land on a page that just slid in.

import { station } from "../core/station.js";
import { batch, pageById, showBatch, waits } from "../pages/batch.js";

const GLANCE_MS = 400;

let shown = null;
let staying = false;
let slidInAt = -Infinity;
let before = {};

export function currentPage() {
  return pageById(shown);
}

export function isOnGlass(page) {
  return page.id === station.status.scanner.page;
}

export function showPage(page) {
  shown = page.id;
  staying = true;
  slidInAt = -Infinity;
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
  if (!page || waits(page)) return;
  const next = !isOnGlass(page) && nextWaiting();
  if (next) showPage(next);
  else staying = false;
}

/** Whether the page on show came too lately for the operator to have meant it. */
export function justSlidIn() {
  return performance.now() < slidInAt + GLANCE_MS;
}

/** A watcher. */
export function followPages() {
  const now = {
    onGlass: pageById(station.status.scanner.page)?.id,
    newest: batch.pages.findLast(({ state }) => !["captured", "matching"].includes(state))?.id,
    feeding: batch.info?.state === "scanning",
  };
  const page = currentPage();
  if (now.feeding && !before.feeding && page && !waits(page)) staying = false;
  if (now.onGlass && now.onGlass !== before.onGlass) {
    showPage(pageById(now.onGlass));
  } else if (!page || (!staying && now.newest !== before.newest)) {
    const newest = pageById(now.newest);
    const next = newest && isOnGlass(newest) ? newest : (batch.pages.find(waits) ?? newest ?? batch.pages[0]);
    if (page && next !== page) slidInAt = performance.now();
    shown = next?.id ?? null;
    staying = Boolean(next && waits(next));
  }
  before = now;
}
