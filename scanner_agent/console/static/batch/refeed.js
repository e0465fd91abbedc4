// @ts-check
// The dialog of the pages that must be scanned again, or at a station with only a folder, retaken.

import { Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { count, SOURCES, settings, sheet, shortName, spoilage } from "../core/words.js";
import { batch } from "../pages/batch.js";
import { startRun } from "../scan/paper.js";
import { choice, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { thumbnail } from "../ui/pictures.js";
import { protocolWords } from "./filters.js";

const NONE_LEFT = "No page needs another scan any more.";

/** @returns {Wire.Page[]} */
function listed() {
  return batch.pages.filter((/** @type {Wire.Page} */ page) => page.refeed);
}

/**
 * As in "2, 5–9, 14". A word joiner keeps each range on one line.
 * @param {Wire.Page[]} pages
 */
function sheetList(pages) {
  const numbers = [...new Set(pages.map((page) => Number(page.sheet)))].sort((a, b) => a - b);
  const firsts = numbers.filter((number, index) => numbers[index - 1] !== number - 1);
  const lasts = numbers.filter((number, index) => numbers[index + 1] !== number + 1);
  return firsts
    .map((first, run) => (first === lasts[run] ? first : `${first}–\u2060${lasts[run]}`))
    .join(", ");
}

/** @param {Wire.Page} page */
function picture(page) {
  return h("div.thumb", null, thumbnail(page, { loading: "lazy" }));
}

/**
 * Sheets bear no numbers, so the operator finds them in the stack by their looks.
 * @param {Wire.Page[]} pages
 */
function sheetsToLoad(pages) {
  const pictures = pages.map((page) =>
    h("div", { key: page.id, title: sheet(page) }, picture(page), h("small", null, shortName(page))),
  );
  return h(
    "div.field",
    null,
    h("span", null, "Load these sheets, in any order"),
    h("p.sheets", null, sheetList(pages)),
    h("div.sheet-pictures", null, pictures),
  );
}

function askForRun() {
  const form = { protocol: listed()[0].protocol, source: null };
  const sources = Object.entries(SOURCES).filter(([name]) => station.device?.sources[name]);
  function body() {
    const runs = Map.groupBy(listed(), (page) => page.protocol);
    if (!runs.size) return h("p", null, NONE_LEFT);
    if (!runs.has(form.protocol)) form.protocol = listed()[0].protocol;
    const options = [...runs].map(([name, pages]) => [
      name,
      `${count(pages.length, "page")} at ${protocolWords(name)}`,
    ]);
    const needs = runs.size > 1 ? `The list needs ${runs.size} runs, one for each protocol. ` : "";
    return [
      sheetsToLoad(runs.get(form.protocol) ?? []),
      field("Run", choice(form, "protocol", options), `${needs}Each new scan takes its page's place.`),
      field("Source", choice(form, "source", [[null, "As they first came"], ...sources])),
    ];
  }
  function submit() {
    if (!listed().length) throw new Failure("conflict", NONE_LEFT);
    return startRun("refeed", { ...form, batch: listed()[0].batch_name });
  }
  openDialog({ title: "Re-feed", body, confirm: "Start", submit });
}

function listRetakes() {
  const row = (/** @type {Wire.Page} */ page) => {
    const why = spoilage(page) || `needs ${settings(station.protocols[page.protocol])}`;
    return h("li", { key: page.id }, picture(page), h("strong", null, shortName(page)), h("span", null, why));
  };
  const advice = `Save a retake of each in ${station.status.scanner.folder}, under a new name. You will be asked whether it shows the same page.`;
  const body = () =>
    listed().length
      ? [h("p", null, advice), h("ul.retakes", null, listed().map(row))]
      : h("p", null, NONE_LEFT);
  openDialog({ title: "Retakes", body });
}

export function openRefeed() {
  if (station.status.kind.folder_only) listRetakes();
  else askForRun();
}
