// The operator's answers and edits, kept in the browser until the daemon has taken them. They go
// in order and keep their ids, so none is lost or applied twice. Nothing that moves paper is kept.

import { call, Failure, request } from "./api.js";
import { sendConfirmed } from "./confirm.js";
import { redraw } from "./dom.js";
import { refresh, station } from "./station.js";
import { toast } from "./toasts.js";

const PREFIX = "outbox ";
const RETRY_MS = 500;
const PASSING = ["busy", "expired", "storage"];
/** The daemon remembers a request's id for a day. */
const KEEP_MS = 24 * 3600 * 1000;

const queue = leftByEarlierPages();
const postedAt = new Map();
/** For each entry that was posted here, its pages as they are on show. */
const shownAs = new WeakMap();
let sending = null;
let lastTime = 0;
let obstacle = null;

function leftByEarlierPages() {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => ({ ...JSON.parse(localStorage.getItem(key)), inherited: true }))
    .sort((a, b) => a.time - b.time);
}

function keep(entry) {
  localStorage.setItem(PREFIX + entry.request.id, JSON.stringify(entry));
}

function drop(entry) {
  localStorage.removeItem(PREFIX + entry.request.id);
}

/** `pages` are those that the request is about. */
export function post(op, args, pages) {
  const ids = pages.map(({ id }) => id);
  lastTime = Math.max(Date.now(), lastTime + 1);
  const entry = { request: request(op, args), time: lastTime, ids, scanned: pages[0].time };
  ids.forEach((id) => postedAt.set(id, lastTime));
  keep(entry);
  shownAs.set(entry, pages);
  queue.push(entry);
  flush();
}

/** The operator knows their own answer, so the next ones name the revisions that it left. */
function carryRevisions(entry, revisions = {}) {
  for (const page of shownAs.get(entry) ?? []) page.revision = revisions[page.id] ?? page.revision;
  for (const later of queue.slice(1)) {
    const { seen = {} } = later.request.args;
    for (const id of Object.keys(seen)) seen[id] = revisions[id] ?? seen[id];
    keep(later);
  }
}

/** Call it before fetching pages. The test that it gives is true of those that may come back without an answer that was given here. */
export function answeredMeanwhile() {
  const waiting = new Set(queue.flatMap(({ ids }) => ids));
  const since = lastTime;
  return (id) => waiting.has(id) || postedAt.get(id) > since;
}

export function unsent() {
  return { count: queue.length, obstacle };
}

/** Resolves when all is sent. */
export function flush() {
  sending ??= sendAll().finally(() => (sending = null));
  return sending;
}

async function sendAll() {
  while (queue.length) {
    if (station.online && (await settle(queue[0]))) {
      // Taken or refused, its pages were shown as if it had been taken.
      queue.shift().ids.forEach((id) => refresh("page", id));
    } else {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    redraw();
  }
}

/** Whether the entry is done with. */
async function settle(entry) {
  obstacle = null;
  try {
    if (entry.inherited && Date.now() - entry.time > KEEP_MS) {
      toast("An answer from more than a day ago never reached the daemon. Its page is as it was.", "bad");
    } else if (entry.inherited && !(await isOfThisStation(entry))) {
      return true; // it stays stored, for the station that was served at this port before
    } else {
      const result = await sendConfirmed(entry.request, (forced) => {
        drop(entry);
        keep(Object.assign(entry, { request: forced }));
      });
      carryRevisions(entry, result.revisions);
      if ("summary" in result) toast(result.summary ?? "Nothing changed.");
      result.warnings?.forEach((warning) => toast(warning, "warn"));
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (error.unanswered || PASSING.includes(error.code)) {
      obstacle = error.message;
      return false;
    }
    if (error.declined) toast(error.message);
    else toast(`Not saved. ${error.message}`, "bad");
  }
  drop(entry);
  return true;
}

async function isOfThisStation({ ids, scanned }) {
  const { pages } = await call("pages", { ids: [ids[0]] });
  return pages[0]?.time === scanned;
}
