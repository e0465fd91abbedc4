// The order in which the Scan screen asks about the waiting pages, and what each answer cleared.

import { call } from "../core/api.js";
import { station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { count, sheetInText } from "../core/words.js";
import { batch, pageById, waits } from "../pages/batch.js";

/** Each answer orders them anew, so no more are needed. The others follow in the order of the batch. */
const RANKED = 20;
const HOLD_SECONDS = 60;
const RENEW_MS = 20_000;
/** A console that nobody has touched for this long holds its page no more, or the mail would never go. */
const AWAY_MS = 300_000;

let ranked = [];
let rankedBatch = null;
let outdated = true;
/** The pages that the operator passed over, the latest last. They come after all others. */
let passed = [];
let held = null;
let told = null;
let touched = Date.now();

/** Whether the operator takes the questions as the paper lies, and not the most useful first. */
export function inPaperOrder() {
  return localStorage.getItem("order") === "paper";
}

export function orderCommand() {
  const [order, label] = inPaperOrder() ? ["useful", "Use best order"] : ["paper", "Use paper order"];
  function run() {
    localStorage.setItem("order", order);
    passed = [];
    toast(inPaperOrder() ? "Questions come as the paper lies." : "The most useful question comes first.");
  }
  return { key: "O", label, run };
}

/** The waiting pages in the order in which to ask. The page on the glass holds up the scanner, so it leads. */
export function questions() {
  const order = inPaperOrder() ? [] : ranked;
  const place = ({ id }) => {
    if (passed.includes(id)) return RANKED + 1 + passed.indexOf(id);
    if (id === station.status.scanner.page) return -1;
    return order.includes(id) ? order.indexOf(id) : RANKED;
  };
  return batch.pages.filter(waits).sort((a, b) => place(a) - place(b));
}

export function passOver(page) {
  passed = [...passed.filter((id) => id !== page.id && pageById(id)), page.id];
}

/** A watcher. While the station is busy with a batch, its order would be out of date on arrival. */
export async function fetchQuestions(changes) {
  outdated ||= changes.has("page", "model", "screen");
  const isQuiet = station.status.idle && batch.info?.state !== "scanning";
  const isDue = (outdated && isQuiet) || batch.info?.id !== rankedBatch;
  if (!isDue || !batch.pages.some(waits)) return;
  const { pages } = await call("questions", { batch: batch.info.name, limit: RANKED });
  [ranked, rankedBatch, outdated] = [pages.map(({ id }) => id), batch.info.id, !isQuiet];
}

/** Keep the daemon from clearing the page that the operator is looking at. Null lets the last one go. */
export function hold(page) {
  const wanted = page && waits(page) ? page.id : null;
  if (wanted === held) return;
  sendHold(0);
  held = wanted;
  sendHold(HOLD_SECONDS);
}

function sendHold(seconds) {
  // If this is lost, the page still stays on the screen, and can be corrected there.
  if (held !== null) call("hold", { page: held, seconds }).catch(() => {});
}

function isAway() {
  return Date.now() - touched > AWAY_MS;
}

for (const type of ["keydown", "pointermove", "pointerdown"]) {
  addEventListener(type, () => {
    const wasAway = isAway();
    touched = Date.now();
    if (wasAway) sendHold(HOLD_SECONDS);
  });
}
setInterval(() => isAway() || sendHold(HOLD_SECONDS), RENEW_MS);

function inWords({ answer, pages }) {
  const others = count(pages, `other ${station.status.kind.unit}`);
  return `The answer on ${sheetInText(pageById(answer))} also settled ${others}.`;
}

/** A watcher. A fast operator's answers may be told of together. */
export function tellCleared() {
  const all = station.status.cleared;
  const news = told ? all.filter((one) => !told.includes(JSON.stringify(one))) : [];
  const good = news.filter(({ answer, pages }) => pages && pageById(answer));
  if (good.length) toast(good.map(inWords).join(" "), "good", "cleared");
  told = all.map((one) => JSON.stringify(one));
}
