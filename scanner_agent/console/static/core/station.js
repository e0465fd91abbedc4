// The station as the daemon last described it. Events say only what changed, so each one leads to
// a new snapshot, and to the watchers fetching what they show.

import { call, Failure, NO_CONSOLE } from "./api.js";
import { redraw } from "./dom.js";

const REST_MS = 60;

export const station = {
  /** Null until the daemon first answers. No screen is drawn before that. */
  status: /** @type {Wire.Status} */ (null),
  classes: /** @type {Wire.Class[]} */ ([]),
  protocols: /** @type {Record<string, Wire.Protocol>} */ ({}),
  /** What each state, reason and flag of a page means. */
  terms: /** @type {Wire.Term[]} */ ([]),
  device: /** @type {Wire.Device | null} */ (null),
  online: false,
  /** Why it is not online. */
  problem: /** @type {string | null} */ (null),
  /** Counts the times that it came online, so that pictures that failed are asked for again. */
  connections: 0,
};

export class Changes {
  everything = false;
  fetched = Promise.withResolvers();
  #ids = new Map();

  add(kind, id) {
    this.#ids.set(kind, (this.#ids.get(kind) ?? new Set()).add(id));
  }

  has(...kinds) {
    return this.everything || kinds.some((kind) => this.#ids.has(kind));
  }

  ids(kind) {
    return [...(this.#ids.get(kind) ?? [])].filter((id) => id !== null);
  }

  get any() {
    return this.everything || this.#ids.size > 0;
  }
}

const watchers = [];
let changes = new Changes();
let last = null;
let fetching = false;

/** Have `watcher(changes)` awaited after each snapshot, in the order of these calls. */
export function watch(watcher) {
  watchers.push(watcher);
}

/**
 * Tell the watchers of a change on this side, such as another screen. With no kind, fetch everything.
 * Resolves once they have caught up with it, or failed to.
 * @param {string} [kind] @param {?number} [id]
 */
export function refresh(kind, id = null) {
  if (kind) changes.add(kind, id);
  else changes.everything = true;
  if (last) queueMicrotask(catchUp);
  return changes.fetched.promise;
}

export function listen() {
  const events = new EventSource("events");
  let reason = null;
  events.onmessage = (message) => hear(JSON.parse(message.data));
  events.addEventListener("down", (message) => (reason = JSON.parse(message.data)));
  events.onerror = () => {
    last = null;
    goOffline(reason ?? NO_CONSOLE);
    reason = null;
  };
}

function hear(event) {
  const beat = event.kind === "heartbeat";
  const inStep = event.run === last?.run && event.seq === last.seq + (beat ? 0 : 1);
  if (!inStep) changes.everything = true;
  if (!beat) changes.add(event.kind, event.id);
  last = event;
  catchUp();
}

function goOffline(problem) {
  Object.assign(station, { online: false, problem });
  changes.everything = true;
  redraw();
}

async function catchUp() {
  if (fetching) return;
  fetching = true;
  try {
    while (changes.any && last) {
      const taken = changes;
      changes = new Changes();
      await fetchChanged(taken).finally(taken.fetched.resolve);
      await new Promise((resolve) => setTimeout(resolve, REST_MS));
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    goOffline(error.message); // the next heartbeat tries again
  } finally {
    fetching = false;
  }
}

async function fetchChanged(taken) {
  if (taken.everything) station.terms = await call("terms");
  const { status, classes, protocols } = await call("snapshot");
  Object.assign(station, { status, classes, protocols });
  if (!station.online && last) {
    Object.assign(station, { online: true, problem: null, connections: station.connections + 1 });
  }
  // Asking makes the daemon look for a scanner that has failed, and its news of that would lead here again.
  const { state } = status.scanner;
  if (state !== "none" && (taken.everything || (!station.device && state !== "fault"))) {
    station.device = await call("device").catch(() => null);
  }
  for (const watcher of watchers) await watcher(taken);
  redraw();
}

/** A task's active classes, in the order of their keys. */
export function activeClasses(task) {
  const place = ({ digit }) => (digit === null ? 11 : digit || 10);
  return station.classes
    .filter((one) => one.task === task && one.state === "active")
    .sort((a, b) => place(a) - place(b));
}

export function scannerIsBusy(status = station.status) {
  return ["scanning", "judging", "rescanning"].includes(status.scanner.state);
}
