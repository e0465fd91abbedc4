// Thumbnails in a grid of equal cells. Only the rows in sight exist, so any batch scrolls alike.

import { h, redraw } from "../core/dom.js";
import { sheet } from "../core/words.js";
import { move } from "../pages/edits.js";
import { extendTo, selected, selection, selectOnly, toggle } from "./selection.js";
import { tileContent } from "./tile.js";

const CELLS = { roomy: { width: 150, height: 208 }, compact: { width: 112, height: 190 } };
const SPARE_ROWS = 1;
/** Rows that fly past under the scroll bar are not worth their thumbnails. */
const FLYING_MS = 90;

const frame = { width: 1200, height: 500, top: 0 };
let size = CELLS.roomy;
let element = null;
let revealing = false;
let flying = null;
/** The ids of the pages whose rows have been in sight. */
const sighted = new Set();

export function wasInSight(page) {
  return sighted.has(page.id);
}

function noteSighted(pages) {
  const [first, end] = [frame.top, frame.top + frame.height].map(
    (y) => Math.round(y / size.height) * columns(),
  );
  if (!flying) pages.slice(first, Math.max(end, first + columns())).forEach(({ id }) => sighted.add(id));
}

export function columns() {
  return Math.max(1, Math.floor(frame.width / size.width));
}

export function rowsInSight() {
  return Math.max(1, Math.floor(frame.height / size.height));
}

export function revealCursor() {
  revealing = true;
}

export function scrollToStart() {
  frame.top = 0;
  element?.scrollTo(0, 0);
}

function onscroll({ currentTarget: { scrollTop } }) {
  if (Math.abs(scrollTop - frame.top) > 2 * frame.height) {
    clearTimeout(flying);
    flying = setTimeout(() => {
      flying = null;
      redraw();
    }, FLYING_MS);
  }
  frame.top = scrollTop;
}

function measure(drawn, pages, cursorAt) {
  if (drawn !== element) drawn.scrollTop = frame.top; // back from another screen
  element = drawn;
  if (revealing && cursorAt >= 0) {
    const top = Math.floor(cursorAt / columns()) * size.height;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + size.height - element.clientHeight));
  }
  revealing = false;
  const now = { width: element.firstChild.clientWidth, height: element.clientHeight };
  if (now.width !== frame.width || now.height !== frame.height) {
    Object.assign(frame, now);
    redraw();
  } else {
    noteSighted(pages);
  }
}

/** How many cells of this row, from `index` on, its band covers. */
function cellsOfBand(items, index) {
  const rest = items.slice(index, index + columns() - (index % columns()));
  const other = rest.findIndex(({ band }) => band !== items[index].band);
  return other < 0 ? rest.length : other;
}

function cell(items, index, pages, open) {
  const { page, band } = items[index];
  const column = index % columns();
  const starts = band !== items[index - 1]?.band;
  const ends = band !== items[index + 1]?.band;
  function onclick(event) {
    if (event.shiftKey) extendTo(page, pages);
    else if (event.ctrlKey || event.metaKey) toggle(page);
    else selectOnly(page);
  }
  const dragging = {
    draggable: "true",
    ondragstart: () => selection.ids.has(page.id) || selectOnly(page),
    ondragover: (event) => event.dataTransfer.types.includes("Files") || event.preventDefault(),
    ondrop: () => selected(pages).length && move(selected(pages), page),
  };
  const style = {
    left: `${(column * 100) / columns()}%`,
    top: `${Math.floor(index / columns()) * size.height}px`,
  };
  return h(
    "div.cell",
    { key: page.id, style, class: [starts && "begins", ends && "ends"].filter(Boolean).join(" ") },
    h(
      "div.band",
      { class: band === null ? "none" : starts && "starts", title: band },
      (starts || column === 0) && h("span", { style: { "--cells": cellsOfBand(items, index) } }, band),
    ),
    h(
      "div.tile",
      {
        id: `page-${page.id}`,
        role: "option",
        class: [page.id === selection.cursor && "cursor", page.state === "discarded" && "discarded"]
          .filter(Boolean)
          .join(" "),
        "aria-selected": selection.ids.has(page.id),
        title: sheet(page),
        onclick,
        ondblclick: () => open(page),
        ...dragging,
      },
      tileContent(page, !flying),
    ),
  );
}

/** `items` are {page, band}. `open(page)` answers a double click. */
export function grid(items, open, compact = false) {
  size = compact ? CELLS.compact : CELLS.roomy;
  const pages = items.map(({ page }) => page);
  const rows = Math.ceil(items.length / columns());
  const first = Math.max(0, Math.floor(frame.top / size.height) - SPARE_ROWS) * columns();
  const end = (Math.ceil((frame.top + frame.height) / size.height) + SPARE_ROWS) * columns();
  const cursorAt = pages.findIndex(({ id }) => id === selection.cursor);
  return h(
    "div.grid",
    {
      class: [compact && "compact", items.every(({ band }) => !band) && "plain"].filter(Boolean).join(" "),
      role: "listbox",
      tabindex: 0,
      "aria-label": "Pages",
      "aria-multiselectable": true,
      "aria-activedescendant": cursorAt >= 0 ? `page-${selection.cursor}` : null,
      onscroll,
      drawn: (drawn) => measure(drawn, pages, cursorAt),
    },
    h(
      "div.rows",
      { style: { height: `${rows * size.height}px`, "--columns": columns(), "--row": `${size.height}px` } },
      items.slice(first, end).map((_, offset) => cell(items, first + offset, pages, open)),
    ),
  );
}
