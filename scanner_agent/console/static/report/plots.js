// @ts-check
// The report's two bar charts.

import { h } from "../core/dom.js";
import { count, moment, span } from "../core/words.js";
import { placeholder } from "../ui/cards.js";
import { bar } from "../ui/controls.js";

const PARTS = /** @type {const} */ ([
  ["alone", "accepted alone"],
  ["asked", "asked about"],
  ["unjudged", "needed no verdict"],
]);

/**
 * A column of pages or documents for each period, parted by who gave them their class.
 * @param {Wire.ShiftReport} report
 */
export function workOverTime({ periods, period_seconds: seconds, unit }) {
  const columns = periods.map(({ time, pages, documents, judged, alone }) => {
    const total = unit === "document" ? documents : pages;
    const title = `${moment(time)}: ${count(total, unit)}, ${alone} accepted alone`;
    return { time, title, total, alone, asked: judged - alone, unjudged: total - judged };
  });
  const most = Math.max(0, ...columns.map(({ total }) => total));
  if (!most) return placeholder(`No ${unit} came in this time.`);
  const parts = PARTS.filter(([part]) => columns.some((column) => column[part] > 0));
  const drawn = columns.map((column) =>
    h(
      "div",
      { title: column.title },
      parts.map(([part]) => h("span", { class: part, style: { height: `${(column[part] / most) * 100}%` } })),
    ),
  );
  return [
    h(
      "div.plot",
      { role: "img", "aria-label": columns.map(({ title }) => title).join("; ") },
      h("div.scale", null, h("small", null, most), h("small", null, 0)),
      h("div.columns", null, drawn),
      h(
        "div.times",
        null,
        h("small", null, moment(columns[0].time)),
        h("small", null, `${span(seconds)} a column`),
        h("small", null, moment(columns[0].time + columns.length * seconds)),
      ),
    ),
    h(
      "div.plot-legend",
      null,
      parts.map(([part, text]) => h("small", null, h("i", { class: part }), text)),
    ),
  ];
}

/** @param {[name: string, count: number][]} counts */
export function countBars(counts) {
  const most = Math.max(1, ...counts.map(([, number]) => number));
  const rows = counts.map(([name, number]) => [
    h("span", null, name),
    bar(number / most),
    h("b", null, number),
  ]);
  return h("div.stages", null, rows);
}
