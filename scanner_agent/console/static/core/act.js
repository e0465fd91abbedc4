// Requests that are sent once, now or never, and the news of the jobs that follow from them.

import { call, Failure, request } from "./api.js";
import { sendConfirmed } from "./confirm.js";
import { flush } from "./outbox.js";
import { refresh, station } from "./station.js";
import { toast } from "./toasts.js";

/** Send a request after the answers that were given before it. Throws a Failure. */
export async function perform(op, args) {
  await answersSaved();
  const result = await sendConfirmed(request(op, args));
  result.warnings?.forEach((warning) => toast(warning, "warn"));
  refresh("request");
  return result;
}

/** Perform an act whose result is an Outcome, and say what the daemon did. Throws a Failure. */
export async function change(op, args) {
  toast((await perform(op, args)).summary ?? "Nothing changed.");
}

/** It does not wait for a daemon that is away: by its return, the operator may be too. */
export async function answersSaved() {
  const late = new Promise((resolve) => setTimeout(resolve, 5000, "late"));
  if (!station.online || (await Promise.race([flush(), late])) === "late") {
    throw new Failure("offline", "The daemon is not answering, so nothing was done.");
  }
}

/** Run some work, and show its Failure, if any. */
export async function attempt(work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    toast(error.message, error.declined ? "plain" : "bad");
  }
}

export function act(op, args) {
  return attempt(() => perform(op, args));
}

const running = new Set();
const endings = new Map();

/** Have `then(job)` tell of this job's end, in place of the usual messages. */
export function whenOver(id, then) {
  endings.set(id, then);
  running.add(id);
  refresh("request");
}

/** A watcher: tells of the jobs that end, whoever began them. */
export async function reportJobs(changes) {
  changes.ids("job").forEach((id) => running.add(id));
  for (const id of [...running]) {
    running.delete(id);
    const job = await call("job", { job: id }).catch((error) => {
      if (error.code !== "not-found") running.add(id);
    });
    if (job?.state === "done" || job?.state === "failed") {
      (endings.get(id) ?? report)(job);
      endings.delete(id);
    } else if (job) {
      running.add(id);
    }
  }
}

function report(job) {
  if (!["scan", "rescan", "refeed"].includes(job.kind)) return;
  const { batch, scanner } = station.status;
  const news = (text) => text && text !== batch?.note && text !== scanner.message;
  job.warnings.filter(news).forEach((warning) => toast(warning, "warn"));
  if (news(job.message)) toast(job.message, "bad");
}
