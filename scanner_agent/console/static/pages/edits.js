// Changes to pages other than their classes. Each can be undone.

import { inParts } from "../core/api.js";
import { post } from "../core/outbox.js";
import { count, sheet } from "../core/words.js";
import { master } from "../ui/pictures.js";
import { batch, latest } from "./batch.js";
import { remember } from "./undo.js";

export function setFields(pages, fields) {
  for (const part of inParts(pages)) {
    post("edit_pages", { pages: part.map(({ id }) => id), ...fields }, part);
  }
}

function setEach(pages, field, values) {
  for (const [value, some] of Map.groupBy(pages, (_, index) => values[index])) {
    setFields(some, { [field]: value });
    // The next key may come before the daemon's news of this one.
    for (const page of some.map(latest)) page.sent = { ...page.sent, [field]: value };
  }
}

function valueOf(page, field, read) {
  return page.sent && field in page.sent ? page.sent[field] : read(page);
}

function startsDocument(page) {
  return page.sent?.cut ?? page.sent?.starts ?? page.document === page.id;
}

export function named(pages) {
  return pages.length > 1 ? count(pages.length, "page") : sheet(pages[0]);
}

/** `read(page)` gives the field's value now, and `next(value)` the one to come. */
function edit(pages, what, field, read, next) {
  const before = pages.map((page) => valueOf(latest(page), field, read));
  setEach(pages, field, before.map(next));
  remember(`${named(pages)}: ${what}`, pages[0], () => setEach(pages, field, before));
}

function rotate(pages, degrees) {
  edit(
    pages,
    "rotated",
    "rotation",
    (page) => page.rotation,
    (rotation) => (rotation + degrees) % 360,
  );
}

export function chooseMaster(page, capture) {
  edit(
    [page],
    "master changed",
    "master",
    () => master(page).id,
    () => capture.id,
  );
}

/** Put pages before another, whose document they join, or with none at the end. */
export function move(pages, before) {
  const moving = new Set(pages.map(({ id }) => id));
  if (moving.has(before?.id)) return;
  const put = (page, next) => post("move_page", { page: page.id, before: next?.id ?? null }, [page]);
  const places = batch.pages.map((page, index) => [page, batch.pages[index + 1]]);
  const homes = places.filter(([page]) => moving.has(page.id));
  const neighbours = [...new Set([...homes.flat(), before].filter(Boolean))];
  const cuts = neighbours.map((page) => valueOf(latest(page), "cut", ({ cut }) => cut));
  const heads = neighbours.map(startsDocument);
  homes.forEach(([page]) => put(page, before));
  remember(`${named(pages)}: moved`, pages[0], () => {
    // Last first, so that the page that each goes before is home already.
    homes.toReversed().forEach((home) => put(...home));
    setEach(neighbours, "cut", cuts);
    neighbours.forEach((page, index) => (latest(page).sent.starts = heads[index]));
  });
}

/** What can be done to these pages, on any screen that shows them. */
export function editCommands(pages) {
  const enabled = pages.length > 0;
  const all = (test) => enabled && pages.every(test);

  /** Switches a field on, or off if it is on for all. Each wording is a label and what is said after. */
  function toggle(key, field, read, on, off) {
    const value = !all((page) => valueOf(page, field, read));
    const [label, what] = value ? on : off;
    return { key, label, enabled, run: () => edit(pages, what, field, read, () => value) };
  }

  const starts = all(startsDocument);
  const listed = pages.filter((page) => page.refeed);
  return {
    rotate: { key: "R", label: "Rotate", enabled, run: () => rotate(pages, 90) },
    rotateBack: { key: "Shift+R", label: "Rotate to the left", enabled, run: () => rotate(pages, 270) },
    cut: {
      key: "T",
      label: starts ? "Join" : "Cut",
      enabled,
      run: () =>
        edit(
          pages,
          starts ? "joined" : "starts a document",
          "cut",
          (page) => page.cut,
          () => !starts,
        ),
    },
    discard: toggle(
      "Delete",
      "discarded",
      (page) => page.state === "discarded",
      ["Discard", "discarded"],
      ["Restore", "restored"],
    ),
    blank: toggle(
      null,
      "blank",
      (page) => page.blank,
      ["Mark as blank", "blank"],
      ["Mark as not blank", "not blank"],
    ),
    separator: toggle(
      null,
      "separator",
      (page) => page.state === "separator",
      ["Mark as a separator", "separator"],
      ["Mark as no separator", "no separator"],
    ),
    waive: {
      key: "K",
      label: "Keep as it is",
      enabled: listed.length > 0,
      run: () =>
        edit(
          listed,
          "off the re-feed list",
          "waived",
          () => false,
          () => true,
        ),
    },
  };
}
