// Which page the Scan screen shows. A page that the operator is being asked about, or went to, stays
// until they leave it or lay another on the glass: a key must never land on a page that just slid in.

import { screenName } from "../core/route.js";
import { station } from "../core/station.js";
import { batch, pageById, showBatch, waits } from "../pages/batch.js";
import { hold, questions } from "./questions.js";

let shown = null;
let staying = false;
/** Whether the operator went to the page on show, as opposed to its being brought up. */
let chosen = false;
/** Whether a run is under way that began after the page on show came. */
let runBegan = false;
/** Whether the page on show was answered, and the daemon may yet say that it asks nothing more. */
let answered = false;
let before = {};

export function currentPage() {
  return pageById(shown);
}

export function isOnGlass(page) {
  return page.id === station.status.scanner.page;
}

export function wasChosen() {
  return chosen;
}

function bringUp(page, stays) {
  if (page?.id !== shown) chosen = runBegan = false;
  answered = false;
  shown = page?.id ?? null;
  staying = stays;
  holdOpenPage();
}

function holdOpenPage() {
  hold(screenName() === "scan" ? currentPage() : null);
}

/** The operator goes to a page. */
export function showPage(page) {
  bringUp(page, true);
  chosen = true;
}

/** This console is starting a run. The daemon's news of it comes later than the next key may. */
export function expectPaper() {
  runBegan = true;
}

/** The operator's mind is on the sheet in the scanner, unless they are reviewing while a stack runs. */
export function isAboutToBeReplaced() {
  return runBegan && !(before.feeding && waits(currentPage()));
}

/** From now on, show what the scanner brings. */
export function followScanner() {
  staying = false;
  showBatch(null);
}

/** The page to ask about next. */
export function nextWaiting() {
  return questions().find(({ id }) => id !== shown);
}

/** After an answer. The page on the glass stays, for its rescan to be seen. */
export function moveOn() {
  const page = currentPage();
  answered = Boolean(page) && waits(page);
  if (!page || answered) return;
  const next = !isOnGlass(page) && nextWaiting();
  if (next) bringUp(next, true);
  else staying = false;
}

/** A watcher. `starting` says that this console has asked for a run that the snapshot may not show yet. */
export function followPages(starting) {
  const now = {
    onGlass: pageById(station.status.scanner.page)?.id,
    newest: batch.pages.findLast(({ state }) => !["captured", "matching"].includes(state))?.id,
    feeding: batch.info?.state === "scanning",
    scanning: station.status.scanner.state === "scanning",
  };
  if (now.scanning && !before.scanning) runBegan = true;
  if (!now.scanning && !starting) runBegan = false;

  if (answered) moveOn();
  const page = currentPage();
  if (now.feeding && !before.feeding && page && !waits(page)) staying = false;
  if (now.onGlass && now.onGlass !== before.onGlass) {
    bringUp(pageById(now.onGlass), true);
  } else if (!page || (!staying && now.newest !== before.newest)) {
    const newest = pageById(now.newest);
    const next = newest && isOnGlass(newest) ? newest : (questions()[0] ?? newest ?? batch.pages[0]);
    bringUp(next, Boolean(next && waits(next)));
  }
  holdOpenPage();
  before = now;
}
