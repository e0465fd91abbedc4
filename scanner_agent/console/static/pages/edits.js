// Changes to pages other than their classes. Each can be undone.

import { inParts } from "../core/api.js";
import { post } from "../core/outbox.js";
import { toast } from "../core/toasts.js";
import { count, sheet } from "../core/words.js";
import { master } from "../ui/pictures.js";
import { asksBoundary, batch, dropReasons, latest, pageById } from "./batch.js";
import { remember } from "./undo.js";

/** Like the next, it returns the promises of its requests. */
export function setFields(pages, fields) {
  return inParts(pages).map((part) =>
    post("edit_pages", { pages: part.map(({ id }) => id), ...fields }, part),
  );
}

function setEach(pages, field, values) {
  return [...Map.groupBy(pages, (_, index) => values[index])].flatMap(([value, some]) => {
    // The next key may come before the daemon's news of this one.
    for (const page of some.map(latest)) page.sent = { ...page.sent, [field]: value };
    return setFields(some, { [field]: value });
  });
}

function sayUnchanged(why) {
  toast(`Nothing changed: ${why}.`);
}

function valueOf(page, field, read) {
  return page.sent && field in page.sent ? page.sent[field] : read(page);
}

export function startsDocument(page) {
  return page.sent?.cut ?? page.sent?.starts ?? page.document === page.id;
}

export function named(pages) {
  return pages.length > 1 ? count(pages.length, "page") : sheet(pages[0]);
}

/** `read(page)` gives the field's value now, and `next(value, index)` the one to come. */
function edit(pages, what, field, read, next) {
  const before = pages.map((page) => valueOf(latest(page), field, read));
  const saved = setEach(pages, field, before.map(next));
  const revert = () => setEach(pages, field, before);
  remember({ what: `${named(pages)}: ${what}`, page: pages[0], saved, revert });
}

/** Start a document at each page, or join each to the document before. */
function cut(pages, starts) {
  const first = batch.pages.find((page) => page.document !== null);
  const changing = pages.filter(
    (page) => page.document !== null && page.id !== first.id && startsDocument(page) !== starts,
  );
  if (!changing.length) return sayUnchanged(starts ? "it is in no document" : "no document comes before it");
  edit(
    changing,
    starts ? "starts a document" : "joined",
    "cut",
    (page) => page.cut,
    () => starts,
  );
}

/** Answer the station's question about the place before a page, even if that changes no document. */
export function answerBoundary(page, starts) {
  edit(
    [page],
    starts ? "starts a document" : "joined",
    "cut",
    (one) => one.cut,
    () => starts,
  );
  dropReasons(latest(page), ["boundary"]);
}

/** Confirm the doubtful places before these pages as they are shown. */
export function confirmPlaces(pages) {
  const asked = pages.map(latest).filter(asksBoundary);
  if (!asked.length) return sayUnchanged("no selected place is in doubt");
  edit(
    asked,
    "cuts confirmed as shown",
    "cut",
    (page) => page.cut,
    (_, index) => startsDocument(asked[index]),
  );
  asked.forEach((page) => dropReasons(page, ["boundary"]));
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

/** A page is another one scanned again. That one gets its capture, and it is discarded. */
function takeAsSame(page, other) {
  const before = master(other).id;
  const saved = [post("same_page", { page: page.id, same_as: other.id }, [page, other])];
  function revert() {
    setFields([other], { master: before });
    setFields([page], { discarded: false });
  }
  remember({ what: `${sheet(page)}: the same page as ${sheet(other).toLowerCase()}`, page, saved, revert });
}

/** For a page and its twin, or for the later of two pages and the earlier. */
function sameCommand(pages) {
  const [other, page] = pages.length === 1 ? [pageById(pages[0].twin), pages[0]] : pages;
  const enabled = Boolean(other) && pages.length <= 2 && page.state !== "discarded";
  return { key: "Q", label: "It is the same page", enabled, run: () => takeAsSame(page, other) };
}

/** Whether pages lie together just before another and in its document, or with none at the end. */
function liesBefore(pages, before) {
  const end = before ? batch.pages.indexOf(latest(before)) : batch.pages.length;
  const inPlace = pages.every(({ id }, index) => batch.pages[end - pages.length + index]?.id === id);
  return inPlace && (!before || pages.every((page) => latest(page).document === latest(before).document));
}

/** Whether these are all the pages of their documents. */
function areWholeDocuments(pages) {
  const ids = new Set(pages.map(({ id }) => id));
  const documents = new Set(pages.map((page) => latest(page).document));
  return batch.pages.every((page) => page.document === null || ids.has(page.id) || !documents.has(page.document));
}

/** Put pages before another, or with none at the end. They join its document, unless whole ones go ahead of it. */
export function move(pages, before) {
  const moving = new Set(pages.map(({ id }) => id));
  if (moving.has(before?.id) || liesBefore(pages, before)) return sayUnchanged("that is its place already");
  const places = batch.pages.map((page, index) => [page, batch.pages[index + 1]]);
  const homes = places.filter(([page]) => moving.has(page.id));
  const neighbours = [...new Set([...homes.flat(), before].filter(Boolean))];
  const cuts = neighbours.map((page) => valueOf(latest(page), "cut", ({ cut }) => cut));
  const heads = neighbours.map(startsDocument);
  const apart = Boolean(before) && startsDocument(latest(before)) && areWholeDocuments(pages);
  const [first, ...others] = homes.map(([page]) => page.id);
  const saved = [post("move_page", { page: first, others, before: before?.id ?? null, apart }, pages)];
  const last = batch.pages.findLast(({ id }) => !moving.has(id));
  function revert() {
    // Last first, so that the page that each goes before is home already.
    for (const [page, next] of homes.toReversed()) {
      const place = next ? { before: next.id } : { after: last?.id ?? null };
      post("move_page", { page: page.id, ...place, force: true }, [page]);
    }
    setEach(neighbours, "cut", cuts);
    neighbours.forEach((page, index) => (latest(page).sent.starts = heads[index]));
  }
  remember({ what: `${named(pages)}: moved`, page: pages[0], saved, revert });
}

/** What can be done to these pages, on any screen that shows them. */
export function editCommands(pages) {
  const enabled = pages.length > 0;
  const all = (test) => enabled && pages.every(test);

  /** Switches a field on, or off if it is on for all. Each wording is a label and what is said after. */
  function toggle(key, field, read, on, off) {
    const value = !all((page) => valueOf(page, field, read));
    const [label, what] = value ? on : off;
    const changing = pages.filter((page) => valueOf(page, field, read) !== value);
    return { key, label, enabled, run: () => edit(changing, what, field, read, () => value) };
  }

  const starts = all(startsDocument);
  const listed = pages.filter((page) => page.refeed);
  return {
    rotate: { key: "R", label: "Rotate", enabled, run: () => rotate(pages, 90) },
    rotateBack: { key: "Shift+R", label: "Rotate to the left", enabled, run: () => rotate(pages, 270) },
    turn: { key: "H", label: "Rotate half a turn", enabled, run: () => rotate(pages, 180) },
    cut: { key: "T", label: starts ? "Join" : "Cut", enabled, run: () => cut(pages, !starts) },
    same: sameCommand(pages),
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
