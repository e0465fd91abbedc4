// The Learning screen's pictures: shares over time, the confusion matrix and the cascade.

import { h } from "../core/dom.js";
import { count, moment, percent } from "../core/words.js";
import { bar } from "../ui/controls.js";

export function placeholder(text) {
  return h("p.placeholder", null, text);
}

/** A line through `share(period)`, which may be null, along the pages in the order scanned. */
export function sharePlot(name, periods, share, explain) {
  const total = periods.reduce((sum, period) => sum + period.pages, 0);
  let before = 0;
  const points = periods
    .map((period) => {
      const x = ((before + period.pages / 2) / total) * 100;
      before += period.pages;
      return { period, x, share: share(period) };
    })
    .filter((point) => point.share !== null);
  const at = ({ x, share }) => `${x},${100 - share * 100}`;
  const floor = (point) => at({ x: point.x, share: 0 });
  const dot = ({ period, x, share }) =>
    h("span.dot", {
      style: { left: `${x}%`, bottom: `${share * 100}%` },
      title: `${moment(period.time)}: ${percent(share)}, ${explain(period)}`,
    });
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
          h("polygon", { points: [floor(points[0]), ...points.map(at), floor(points.at(-1))].join(" ") }),
          h("polyline", { points: points.map(at).join(" ") }),
        ],
      ),
      points.map(dot),
    ),
    h(
      "div.times",
      null,
      h("small", null, moment(periods[0].time)),
      h("small", null, `${count(total, "page")}, in the order scanned`),
      h("small", null, moment(periods.at(-1).time)),
    ),
  );
}

export function confusionMatrix(confusion) {
  // Maps, since a class may be called "constructor".
  const rows = new Map(
    Object.entries(confusion).map(([truth, row]) => [truth, new Map(Object.entries(row))]),
  );
  const said = [...rows.values()].flatMap((row) => [...row.keys()]);
  const names = [...new Set([...rows.keys(), ...said])].sort((a, b) => a.localeCompare(b));
  const heading = (name, scope) => h("th", { scope, title: name }, h("span.name", null, name));

  function line(truth) {
    const row = rows.get(truth);
    const total = [...row.values()].reduce((sum, pages) => sum + pages, 0);
    const cell = (name) => {
      const pages = row.get(name);
      const title = `${count(pages ?? 0, "page")} of ${truth} taken for ${name}`;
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

export function cascade({ stages, share_saved: saved }) {
  const total = Object.values(stages).reduce((sum, pages) => sum + pages, 0);
  if (!total)
    return placeholder(
      "Each page is looked at only as closely as it needs. Scan some to see where that ends.",
    );
  const row = ([stage, pages]) => [
    h("span", null, stage),
    bar(pages / total),
    h("b", { title: count(pages, "page") }, percent(pages / total)),
  ];
  return [
    h("div.stages", null, Object.entries(stages).map(row)),
    Object.keys(stages).length === 1 && h("small", null, "This station judges in a single stage."),
    saved > 0 &&
      h("small", null, `Stopping early saved ${percent(saved)} of the time that all stages would take.`),
  ];
}
