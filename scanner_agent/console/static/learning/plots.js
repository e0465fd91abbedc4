// @ts-check
// The Learning screen's pictures: shares over time, the confusion matrix and the cascade.

import { h } from "../core/dom.js";
import { count, moment, percent } from "../core/words.js";
import { placeholder } from "../ui/cards.js";
import { bar } from "../ui/controls.js";

/**
 * A line through each period's share, along the pages or documents in the order in which they came.
 * @param {string} name
 * @param {Wire.Period[]} periods
 * @param {string} unit
 * @param {(period: Wire.Period) => [part: number, whole: number]} counts
 */
export function sharePlot(name, periods, unit, counts) {
  let total = 0;
  const points = periods.flatMap((period) => {
    const [part, whole] = counts(period);
    const title = `${moment(period.time)}: ${part} of ${whole}`;
    total += period.pages;
    return whole ? [{ middle: total - period.pages / 2, share: part / whole, title }] : [];
  });
  const xs = points.map(({ middle }) => (middle / total) * 100);
  const line = points.map(({ share }, index) => `${xs[index]},${100 - share * 100}`).join(" ");
  const dots = points.map(({ share, title }, index) =>
    h("span.dot", { style: { left: `${xs[index]}%`, bottom: `${share * 100}%` }, title }),
  );
  return h(
    "div.plot",
    { role: "img", "aria-label": `${name}: ${points.map((point) => percent(point.share)).join(", ")}` },
    h(
      "div.scale",
      null,
      [1, 0.5, 0].map((tick) => h("small", null, percent(tick))),
    ),
    h(
      "div.area",
      null,
      h(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        h("path.rule", { d: "M0 0H100M0 50H100M0 100H100" }),
        points.length > 1 && [
          h("polygon", { points: `${xs[0]},100 ${line} ${xs.at(-1)},100` }),
          h("polyline", { points: line }),
        ],
      ),
      dots,
    ),
    h(
      "div.times",
      null,
      h("small", null, "first"),
      h("small", null, count(total, unit)),
      h("small", null, "latest"),
    ),
  );
}

/**
 * @param {Wire.History["confusion"]} confusion
 * @param {string} unit
 */
export function confusionMatrix(confusion, unit) {
  // Maps, since a class may be called "constructor".
  const rows = new Map(
    Object.entries(confusion).map(([truth, row]) => [truth, new Map(Object.entries(row))]),
  );
  const said = [...rows.values()].flatMap((row) => [...row.keys()]);
  const names = [...new Set([...rows.keys(), ...said])].sort((a, b) => a.localeCompare(b));
  const heading = (/** @type {string} */ name, /** @type {string} */ scope) =>
    h("th", { scope, title: name }, h("span.name", null, name));

  /** @param {string} truth */
  function line(truth) {
    const row = rows.get(truth) ?? new Map();
    const total = [...row.values()].reduce((sum, pages) => sum + pages, 0);
    const cell = (/** @type {string} */ name) => {
      const pages = row.get(name);
      const title = `${count(pages ?? 0, unit)} of ${truth} taken for ${name}`;
      const style = { "--share": (pages ?? 0) / total };
      return h("td", { class: pages && (name === truth ? "right" : "wrong"), style, title }, pages);
    };
    return h("tr", null, heading(truth, "row"), names.map(cell));
  }

  return h(
    "div.matrix",
    null,
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          h("td"),
          names.map((name) => heading(name, "col")),
        ),
      ),
      h("tbody", null, names.filter((name) => rows.has(name)).map(line)),
    ),
  );
}

/** @param {Wire.Cascade} counts */
export function cascade({ stages, share_saved: saved }) {
  const total = Object.values(stages).reduce((sum, pages) => sum + pages, 0);
  if (!total)
    return placeholder(
      "Each page is looked at only as closely as it needs. Scan some to see where that ends.",
    );
  const row = (/** @type {[string, number]} */ [stage, pages]) => [
    h("span", null, stage),
    bar(pages / total),
    h("b", { title: count(pages, "page") }, percent(pages / total)),
  ];
  return [
    h("div.stages", null, Object.entries(stages).map(row)),
    Object.keys(stages).length === 1 && h("small", null, "This station judges in a single stage."),
    Number(saved) > 0 &&
      h("small", null, `Stopping early saved ${percent(saved)} of the time that all stages would take.`),
  ];
}
