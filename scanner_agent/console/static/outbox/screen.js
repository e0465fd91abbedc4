// @ts-check
// The Outbox screen: what has been sent, and what is held, refused or has changed since.

import { attempt, perform } from "../core/act.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { count, moment } from "../core/words.js";
import { button, chip, empty } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { askTitle } from "./title.js";

export const title = "Outbox";
export const key = "Shift+O";

/** Whole batches are read for it, so a running scanner renews it no more often than this. */
const RENEW_MS = 1500;

/** @type {Record<Wire.OutstandingFile["kind"], [word: string, tone: string]>} */
const KINDS = {
  refused: ["Refused", "bad"],
  overdue: ["Overdue", "bad"],
  untaken: ["Not taken", "bad"],
  unrouted: ["No destination", "warn"],
  outdated: ["Changed since", "warn"],
  held: ["Held", "plain"],
  sent: ["Sent", "good"],
};

/** @type {Wire.OutstandingFile[] | null} */
let files = null;
/** @type {Wire.Destination[]} */
let destinations = [];
/** @type {number | undefined} */
let renewal;

/** @param {import("../core/station.js").Changes} changes */
export async function update(changes) {
  if (changes.has("screen", "outbox", "request")) {
    [files, destinations] = await Promise.all([call("outbox", {}), call("destinations", {})]);
  } else if (renewal === undefined) {
    renewal = setTimeout(() => {
      renewal = undefined;
      refresh("outbox");
    }, RENEW_MS);
  }
}

export function commands() {
  return {};
}

/** @param {Wire.OutstandingFile} file */
function sendAgain({ destination, batch }) {
  return attempt(async () => {
    await perform("export", { destination, batch, again: true });
    toast(`Sending what ${destination} lacks of ${batch}…`, "plain", "export");
  });
}

/** @param {Wire.OutstandingFile} file */
function forget({ batch, delivery, document, place }) {
  const text = `Say so once you have removed the old document ${document} in ${place}.`;
  openDialog({
    title: "Is it dealt with?",
    body: () =>
      h("p", null, text, " It leaves the outbox, and whatever has replaced it goes as a new document."),
    confirm: "It is dealt with",
    submit: () => perform("forget", { batch, deliveries: [delivery] }),
    wide: false,
  });
}

/** @param {Wire.OutstandingFile} file */
function actions(file) {
  const destination = destinations.find(({ name }) => name === file.destination);
  const offers = [
    destination && file.kind === "refused" && { label: "Try again", run: () => sendAgain(file) },
    destination && file.kind === "outdated" && { label: "Send again", run: () => sendAgain(file) },
    file.kind === "outdated" && { label: "Dealt with", run: () => forget(file) },
    file.kind !== "outdated" &&
      destination?.format !== "tiff" && { label: "Title", run: () => askTitle(file.pages[0], file.title) },
  ];
  return offers.map((offer) => offer && button({ key: null, enabled: true, ...offer }, "small quiet"));
}

/** @param {number} since */
function age(since) {
  const minutes = Math.max(0, Math.floor((Date.now() / 1000 - since) / 60));
  if (minutes < 120) return `${minutes} min`;
  return minutes < 2880 ? count(Math.floor(minutes / 60), "hour") : count(Math.floor(minutes / 1440), "day");
}

/** @param {Wire.OutstandingFile} file */
function row(file) {
  const there = file.remote_id ? `No. ${file.remote_id} there` : file.file;
  const about = [file.label, count(file.pages.length, "page"), file.batch].filter(Boolean).join(" · ");
  return h(
    "tr",
    { key: `${file.destination} ${file.delivery} ${file.document}` },
    h("td", null, chip(...KINDS[file.kind])),
    h(
      "th",
      { scope: "row" },
      `Document ${file.document}${file.title ? `: ${file.title}` : ""}`,
      h("small", null, about),
    ),
    h("td", null, file.place, there && h("small", null, there)),
    h("td", null, file.why),
    h("td.when", null, file.kind === "sent" ? moment(file.since) : age(file.since)),
    h("td.offers", null, actions(file)),
  );
}

export function view() {
  if (!files) return null;
  if (!files.length) {
    const advice = destinations.length
      ? "Each document shows here when it waits for a destination, and when it has gone."
      : "Name a destination in the daemon's configuration, and files show here on their way.";
    return empty("next", "The outbox is empty", advice);
  }
  const headings = ["State", "Document", "Destination", "Why", "Since", ""];
  const head = headings.map((text) => h("th", { scope: "col" }, text));
  return h(
    "section.card.outbox",
    { "aria-label": title },
    h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, files.map(row))),
  );
}
