// The batch on show, with all its pages in order. It is the one being scanned, unless another is chosen.

import { call, inParts, listAll } from "../core/api.js";
import { redraw } from "../core/dom.js";
import { answeredMeanwhile } from "../core/outbox.js";
import { refresh, station } from "../core/station.js";

const PART = 250;

export const batch = {
  /** The wire's Batch, or null while the station has none. */
  info: null,
  pages: [],
  loaded: false,
};

let byId = new Map();
/** What the followers of each page depend on, as it was last fetched. */
const looks = new Map();
let chosen = sessionStorage.getItem("batch");
let classesSeen = [];

/** With null, follow the batch that new pages go to. */
export function showBatch(name) {
  chosen = name;
  return refresh("batch");
}

/** @param {?number | undefined} id @returns {Wire.Page | undefined} */
export function pageById(id) {
  return byId.get(id);
}

/**
 * A page as it is now. One that was held while a dialog was open may have been fetched anew since.
 * @param {Wire.Page} page @returns {Wire.Page}
 */
export function latest(page) {
  return byId.get(page.id) ?? page;
}

/** A mailroom shows its blank sides only in the view of blanks. @param {Wire.Page} page */
export function isHiddenBlank(page) {
  return station.status.kind.unit === "document" && page.state === "blank";
}

export function waits(page) {
  return page.questions.length > 0;
}

export function asksBoundary(page) {
  return page.questions[0]?.kind === "start";
}

export function waitingIn(info) {
  return info.waiting;
}

export function leadOf(page) {
  return byId.get(page.lead) ?? page;
}

/** A watcher. */
export async function fetchBatch(changes) {
  const isStale = answeredMeanwhile();
  const info = await fetchInfo();
  if (chosen === null) sessionStorage.removeItem("batch");
  else sessionStorage.setItem("batch", chosen);
  // Pages carry the names of classes and protocols, and get no event when those change.
  const classes = station.classes.map((one) => JSON.stringify([one.name, one.merged_into, one.protocol]));
  const renamed = classesSeen.some((seen, index) => seen !== classes[index]);
  let pages = null;
  if (info && info.id === batch.info?.id && !changes.everything && !renamed) {
    pages = await withChanges(info, batch.pages, changes.ids("page"));
    pages &&= await withChanges(info, pages, followersOfChanged(pages));
  }
  pages ??= await fetchAll(info);
  for (const page of pages) if (page !== byId.get(page.id)) looks.set(page.id, look(page));
  pages = pages.map((page) => (isStale(page.id) && byId.get(page.id)) || page);
  classesSeen = classes;
  byId = new Map(pages.map((page) => [page.id, page]));
  Object.assign(batch, { info, pages, loaded: true });
  redraw();
}

async function fetchInfo() {
  const current = station.status.batch;
  if (current && (chosen === null || chosen === current.name)) {
    chosen = null;
    return current;
  }
  try {
    const { batches } = await call("batches", { name: chosen ?? batch.info?.name, limit: 1 });
    return batches[0] ?? null;
  } catch (error) {
    if (error.code !== "not-found") throw error;
    chosen = batch.info = null; // the daemon came back on another state, such as a restored one
    return fetchInfo();
  }
}

async function fetchAll(info) {
  const pages = info ? await listAll("pages", { batch: info.name }) : [];
  // A page that is moved meanwhile can be listed twice.
  return [...new Map(pages.map((page) => [page.id, page])).values()];
}

function look(page) {
  return JSON.stringify([page.lead === page.id && page.revision, asksBoundary(page)]);
}

/** A page shows its lead's class and the doubts before it, and gets no event when those change. */
function followersOfChanged(pages) {
  const isFetched = (page) => page !== byId.get(page.id);
  const changed = pages.filter((page) => isFetched(page) && look(page) !== (looks.get(page.id) ?? look(page)));
  const leads = new Set(changed.map(({ lead }) => lead));
  return pages.filter((page) => page.lead && leads.has(page.lead) && !isFetched(page)).map(({ id }) => id);
}

/** Null if a page was moved or inserted: those behind it shift with no event of their own. */
async function withChanges(info, known, ids) {
  if (!ids.length) return known;
  const end = batch.pages.at(-1)?.position ?? 0;
  const pages = new Map(known.map((page) => [page.id, page]));
  for (const part of inParts(ids, PART)) {
    const found = await call("pages", { batch: info.name, ids: part, limit: PART });
    part.forEach((id) => pages.delete(id));
    for (const page of found.pages) {
      const old = byId.get(page.id);
      if (old ? old.position !== page.position : page.position <= end) return null;
      pages.set(page.id, page);
    }
  }
  return [...pages.values()].sort((a, b) => a.position - b.position);
}
