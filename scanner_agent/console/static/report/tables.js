// @ts-check
// The report's tables.

import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { retakeWords } from "../core/words.js";

/**
 * @template {Record<string, any>} Row
 * @param {Row[]} rows
 * @param {{[Field in keyof Row]?: string}} columns The heading of each field. The first field names its row.
 * @param {string} none What to say if there are no rows.
 */
function table(rows, columns, none) {
  if (!rows.length) return h("p.absent", null, none);
  const [first, ...others] = Object.keys(columns);
  const heading = (/** @type {string | undefined} */ text) => h("th", { scope: "col" }, text);
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, row[first]),
      others.map((name) => h("td", null, row[name].toLocaleString("en"))),
    );
  const head = h("thead", null, h("tr", null, Object.values(columns).map(heading)));
  return h("table", null, head, h("tbody", null, rows.map(line)));
}

/** @param {Wire.Work[]} operators */
export function operatorTable(operators) {
  const columns = {
    operator: "Operator",
    ...(!station.status.kind.folder_only && { scanned: "Pages scanned" }),
    validated: station.status.kind.unit === "document" ? "Documents answered" : "Pages answered",
    withdrawn: "Answers withdrawn",
    edits: "Edits",
    class_changes: "Class changes",
    delivered: "Files delivered",
  };
  return table(operators, columns, "Nobody did anything in this time.");
}

/** @param {Wire.Delivered[]} delivered */
export function deliveredTable(delivered) {
  const rows = delivered.map((one) => ({ ...one, size: `${(one.size / 1e6).toFixed(1)} MB` }));
  const columns = {
    batch: "Batch",
    destination: "Destination",
    files: "Files",
    pages: "Pages",
    size: "Size",
  };
  return table(rows, columns, "Nothing was delivered in this time.");
}

/** @param {Wire.Waiting[]} waiting */
export function waitingTable(waiting) {
  const columns = {
    batch: "Batch",
    state: "State",
    review: "To review",
    audit: "Spot checks",
    refeed: retakeWords().list,
    undelivered: "Pages not delivered",
  };
  return table(waiting, columns, "Nothing waits.");
}
