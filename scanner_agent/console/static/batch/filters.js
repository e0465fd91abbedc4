// @ts-check
// The views of a batch. Each picks its pages, orders them, and names the bands that they lie under.

import { station } from "../core/station.js";
import { retakeWords, settings } from "../core/words.js";
import { asksBoundary, batch, isHiddenBlank, waits } from "../pages/batch.js";

/**
 * @typedef {{page: Wire.Page, band: string | null}} Item A page, and the heading that it lies under.
 * @typedef {object} View
 * @property {string} label
 * @property {(page: Wire.Page) => boolean} picks
 * @property {(pages: Wire.Page[]) => Item[]} arrange
 * @property {string} none What it says when it has no pages.
 * @property {(pages: Wire.Page[]) => number} [tally] The number on its button, if not that of its pages.
 * @property {boolean} [compact]
 */

/** @returns {Wire.Batch | null} */
function info() {
  return batch.info;
}

/**
 * In the order of the paper, under the number and class of each document.
 * @param {Wire.Page[]} pages
 * @returns {Item[]}
 */
function byDocument(pages, noun = "Document ") {
  /** @type {Map<number | null, string>} */
  const names = new Map();
  const isMail = station.status.kind.unit === "document";
  const all = info()?.divided ? /** @type {Wire.Page[]} */ (batch.pages) : [];
  const titles = new Map(
    all.toReversed().flatMap(({ document, title }) => (title ? [[document, title]] : [])),
  );
  for (const { document, decision } of all) {
    if (document === null || names.has(document)) continue;
    // Mail goes by the number that it has in the outbox and in its destination.
    const name = `${noun}${isMail ? document : names.size + 1}`;
    names.set(document, [name, isMail && decision?.label, titles.get(document)].filter(Boolean).join(" · "));
  }
  return pages.map((page) => ({ page, band: names.get(page.document) ?? null }));
}

/**
 * @param {Wire.Page[]} pages
 * @param {(page: Wire.Page) => string} band
 * @returns {Item[]}
 */
function grouped(pages, band) {
  return [...Map.groupBy(pages, band)].flatMap(([band, members]) => members.map((page) => ({ page, band })));
}

/** @param {Wire.Page} page */
function likeness(page) {
  if (asksBoundary(page)) return "May start a document";
  if (page.blank) return "Blank";
  if (!page.decision && page.content.novel) return `Unknown, near ${page.content.best}`;
  const name = page.decision?.label ?? page.content.best;
  return name ? `Looks like ${name}` : "Unknown";
}

/** The place of each page that the review has shown, by its id. @type {Map<number, number>} */
const places = new Map();

/**
 * Grouped by likeness when first shown. Each answer changes the other verdicts, so from then on a page
 * keeps its place and only the heading over it changes, until `regroup`.
 * @param {Wire.Page[]} pages
 */
function inSteadyGroups(pages) {
  for (const { page } of grouped(pages, likeness)) {
    if (!places.has(page.id)) places.set(page.id, places.size);
  }
  return pages
    .toSorted((a, b) => Number(places.get(a.id)) - Number(places.get(b.id)))
    .map((page) => ({ page, band: likeness(page) }));
}

export function regroup() {
  places.clear();
}

/**
 * Whether some group lies in several pieces.
 * @param {Item[]} items
 */
export function isScattered(items) {
  const pieces = items.filter(({ band }, index) => band !== items[index - 1]?.band);
  return pieces.length > new Set(pieces.map(({ band }) => band)).size;
}

/**
 * With its name, since two protocols may have like settings and still need a run each.
 * @param {string} name
 */
export function protocolWords(name) {
  return station.protocols[name] ? `${settings(station.protocols[name])} (${name})` : name;
}

/**
 * The views that the batch on show has, by name.
 * @returns {Record<string, View>}
 */
export function views() {
  const none = station.status.kind.folder_only
    ? "Save some files in the watched folder, and they appear here."
    : "Scan some pages, and they appear here.";
  /** @type {View} */
  const cuts = {
    label: "Cuts",
    picks: (page) => page.document !== null && !page.blank,
    arrange: (pages) => byDocument(pages, "Doc. "),
    tally: (pages) => new Set(pages.map(({ document }) => document)).size,
    compact: true,
    none,
  };
  return {
    all: { label: "All", picks: (page) => !isHiddenBlank(page), arrange: byDocument, none },
    review: {
      label: "To review",
      picks: waits,
      arrange: inSteadyGroups,
      none: "No page is waiting for you.",
    },
    refeed: {
      label: retakeWords().list,
      picks: (page) => page.refeed !== null,
      arrange: (pages) => grouped(pages, (page) => protocolWords(page.protocol)),
      none: "Every page is as good as its class calls for.",
    },
    blank: {
      label: "Blank",
      picks: (page) => page.blank && page.state !== "discarded",
      arrange: (pages) => pages.map((page) => ({ page, band: null })),
      none: "No page of this batch is blank.",
    },
    ...(info()?.divided && { stack: cuts }),
  };
}
