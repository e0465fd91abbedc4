// @ts-check
// Finding a page: by its name, by the id that the command line prints, or by its words.

import { call, Failure, listAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { chooser } from "../ui/chooser.js";
import { openDialog, STAY_OPEN } from "../ui/dialog.js";
import { batch } from "./batch.js";
import { openExample, openInBatch } from "./example.js";

const BY_ID = /^(?:#|id\s*|page\s*|doc(?:ument)?\s*#?)(\d{1,15})$/i;
const BY_SHEET = /^(?:(?<name>.+?)[,\s]+)??(?:sheet\s*)?(?<sheet>\d+)[,\s]*(?<side>b|back|front)?$/i;
const HINT =
  "Words, a barcode, or a file's name. Or “12” or “12 back” in this batch, “Box 3, sheet 12”, “#30” for an id, or “document 30”.";

/** @typedef {Wire.Page & {snippet?: string}} Match */

/** @param {Record<string, string>} place @returns {Promise<Wire.Page | undefined>} */
async function bySheet({ name, sheet, side }) {
  /** @type {Wire.Page[]} */
  const pages = name ? await listAll("pages", { batch: name }).catch(noSuchBatch) : batch.pages;
  const sides = pages.filter(
    (page) => page.sheet === Number(sheet) && (page.side === "back") === /^b/i.test(side ?? ""),
  );
  return sides.find(({ state }) => state !== "discarded") ?? sides[0];
}

/** “Invoice 2024” looks like a batch and a sheet. @param {Failure} error */
function noSuchBatch(error) {
  if (error.code !== "not-found" && error.code !== "invalid") throw error;
  return [];
}

/** A document's number is the id of its first page. @param {string} text */
async function byName(text) {
  const [id, place] = [BY_ID.exec(text)?.[1], BY_SHEET.exec(text)?.groups];
  if (id) return (await call("pages", { ids: [Number(id)] })).pages[0];
  return place && bySheet(place);
}

/** @param {Wire.Page} page */
async function show(page) {
  if (page.batch !== null) await openInBatch(page);
  else openExample(page, page.validated.quality && !page.validated.content ? "quality" : "content");
}

/** @param {Match} page */
function describe(page) {
  return h("span.name", null, page.name, h("small", { dir: "auto" }, page.snippet));
}

/** The first Enter opens a page that the text names, or else lists the matches. The second opens one. */
export function findPage() {
  const form = { name: "", row: 0 };
  /** @type {{text: string, pages: Match[], notes: string[]}} */
  let found = { text: "", pages: [], notes: [] };
  const isListed = () => found.text === form.name.trim();
  const matches = () => (isListed() ? found.pages : []);

  async function submit() {
    const text = form.name.trim();
    const page = matches()[form.row] ?? (await byName(text));
    if (page) return show(page);
    const { pages, next, warnings } = await call("search", { query: text.slice(0, 500) });
    const more = next ? [`These are the newest ${pages.length}. Add a word to find older ones.`] : [];
    found = { text, pages, notes: [...more, ...warnings] };
    if (!pages.length) throw new Failure("not-found", text ? `No page matches “${text}”.` : HINT);
    return STAY_OPEN;
  }

  openDialog({
    title: "Find a page",
    body: () => [
      chooser("Page or words", form, matches, describe),
      (isListed() && found.text ? found.notes : [HINT]).map((note) => h("p.note", null, note)),
    ],
    confirm: () => (matches().length ? "Open" : "Find"),
    submit,
  });
}
