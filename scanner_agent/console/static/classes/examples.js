// The examples of the chosen class, newest first. Each can be opened.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/station.js";
import { count, goesByFile, shortName } from "../core/words.js";
import { openExample } from "../pages/example.js";
import { button, empty } from "../ui/controls.js";
import { thumbnail } from "../ui/pictures.js";

const STEP = 100;

let shown = { of: null, pages: [], next: null };
let parts = 1;

export async function fetchExamples(one) {
  if (one.id !== shown.of) parts = 1;
  const found = { of: one.id, pages: [], next: null };
  do {
    const listing = { task: one.task, examples: one.name, reverse: true, limit: STEP, after: found.next };
    const { pages, next } = await call("pages", listing);
    found.pages.push(...pages);
    found.next = next;
  } while (found.next !== null && found.pages.length < parts * STEP);
  shown = found;
}

function showMore() {
  parts += 1;
  refresh("class");
}

/** What a class learns from, such as "40 examples" or "1 of 40 examples". */
export function exampleCount({ examples, forgotten }) {
  return `${forgotten ? `${examples - forgotten} of ` : ""}${count(examples, "example")}`;
}

export function exampleList(one) {
  if (!one.examples) {
    const how =
      one.digit === null ? "give it by name" : `press ${one.task === "quality" ? "Shift+" : ""}${one.digit}`;
    return empty(
      "tag",
      "No examples yet",
      `Scan a page of this kind and ${how}. The station learns it from there.`,
    );
  }
  if (shown.of !== one.id) return null;
  const tile = (page) =>
    h(
      "button.example",
      { key: page.id, title: page.name, onclick: () => openExample(page, one.task) },
      h("span.thumb", null, thumbnail(page, { loading: "lazy" })),
      h("small.name", null, h("bdi", null, goesByFile(page) ? shortName(page) : page.name)),
    );
  const title = one.forgotten ? `Learns from the newest ${exampleCount(one)}` : exampleCount(one);
  const more = { label: `Show more (${shown.pages.length} of ${one.examples} are shown)`, run: showMore };
  return [
    h("h3", null, title, h("small", null, "Newest first. Open one to correct or withdraw it.")),
    h(
      "div.examples",
      { key: one.id },
      h("div.thumbs", null, shown.pages.map(tile)),
      shown.next !== null && button(more),
    ),
  ];
}
