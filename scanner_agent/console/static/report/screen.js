// @ts-check
// The Report screen: a shift or a batch, for whoever answers for the work. It is laid out to be printed.

import { call, listAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh, station } from "../core/station.js";
import { dateAndTime, day, reason } from "../core/words.js";
import { card, figureCards } from "../ui/cards.js";
import { button, empty, select } from "../ui/controls.js";
import { countBars, workOverTime } from "./plots.js";
import { deliveredTable, operatorTable, waitingTable } from "./tables.js";

export const title = "Report";
export const key = "Y";

/** A report reads every page that it covers, so a running scanner renews it no more often than this. */
const RENEW_MS = 5000;

/** @type {{batch: string | null, since: string}} */
const scope = { batch: null, since: day(Date.now() / 1000) };
/** @type {(string | null)[]} */
let batchNames = [];
/** @type {Wire.ShiftReport | null} */
let report = null;
let renewing = false;

/** @param {import("../core/station.js").Changes} changes */
export async function update(changes) {
  if (changes.has("screen", "report")) {
    batchNames = (await listAll("batches")).map(({ name }) => name);
    if (!batchNames.includes(scope.batch)) scope.batch = null;
    const since = scope.since ? Math.max(0, new Date(`${scope.since}T00:00`).getTime() / 1000) : null;
    report = await call("report", { batch: scope.batch, since });
  } else if (!renewing) {
    renewing = true;
    setTimeout(() => {
      renewing = false;
      refresh("report");
    }, RENEW_MS);
  }
}

/** @param {Partial<typeof scope>} changes */
function narrow(changes) {
  Object.assign(scope, changes);
  refresh("report");
}

export function commands() {
  return { print: { key: "P", label: "Print", enabled: Boolean(report), run: () => window.print() } };
}

function controls() {
  const batches = [[null, "All batches"], ...batchNames.map((name) => [name, name])];
  const onchange = (/** @type {{target: HTMLInputElement}} */ event) => narrow({ since: event.target.value });
  return h(
    "div.heading.no-print",
    null,
    h(
      "label.inline",
      null,
      "Batch",
      select(batches, scope.batch, (/** @type {string | null} */ batch) => narrow({ batch, since: "" })),
    ),
    h("label.inline", null, "Since", h("input", { type: "date", value: scope.since, onchange })),
    h("div.spacer"),
    button(commands().print, "primary"),
  );
}

/** @param {Wire.ShiftReport} report */
function troubles({ rescans, faults, flaws }) {
  const { folder_only: folderOnly } = station.status.kind;
  const own = folderOnly ? { retakes: rescans } : { rescans, jam: 0, ...faults };
  const counts = Object.entries({ ...own, ...flaws });
  const bars = countBars(
    counts.map(([name, number]) => [name === "jam" ? "jams" : reason(name).word, number]),
  );
  return card(folderOnly ? "Retakes and flaws" : "Rescans, jams and flaws", null, bars);
}

export function view() {
  if (!report) return empty("plot", "Counting…", "The report reads every page that it covers.");
  const covers = [
    report.batch ? `Batch ${report.batch}` : "All batches",
    report.since && `since ${dateAndTime(report.since)}`,
    `as of ${dateAndTime(report.time)}`,
  ];
  return h(
    "div.report",
    null,
    controls(),
    h("header", null, h("h1", null, "Shift report"), h("p", null, covers.filter(Boolean).join(", "))),
    figureCards(report.figures),
    h(
      "div.report-pair",
      null,
      card(
        report.unit === "document" ? "Documents over time" : "Pages over time",
        null,
        workOverTime(report),
      ),
      troubles(report),
    ),
    card("Who did what", null, operatorTable(report.operators)),
    card("Delivered", null, deliveredTable(report.delivered)),
    card("Still waits", "now, however old it is", waitingTable(report.waiting)),
  );
}
