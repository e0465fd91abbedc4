// @ts-check
// What a tile of the grid shows of its page: the thumbnail, its flags and a caption.

import { h } from "../core/dom.js";
import { reason, retakeWords, shortName, turnWords } from "../core/words.js";
import { asksBoundary } from "../pages/batch.js";
import { chip } from "../ui/controls.js";
import { thumbnail } from "../ui/pictures.js";

/** @param {Wire.Page} page */
function flags(page) {
  const names = new Set(page.reasons.filter((name) => name !== "boundary"));
  if (page.refeed === "blurred") names.add("blurred");
  return [
    [...names]
      .map(reason)
      .map(({ word, meaning }) => chip(word, word === "blurred" ? "bad" : "warn", meaning)),
    page.state === "audit" && chip("spot check", "warn"),
    page.refeed && chip(retakeWords().noun, "refeed"),
    page.state === "accepted" && chip("auto", "busy"),
    page.turned && chip("turned", null, turnWords(page)),
    page.blank && chip("blank"),
    page.page_label && chip(`p. ${page.page_label}`),
    ["separator", "discarded", "unpaired"].includes(page.state) && chip(page.state),
  ];
}

/**
 * The class that stands, or the station's guess with a question mark.
 * @param {Wire.Page} page
 */
function className(page) {
  if (["captured", "matching"].includes(page.state)) return h("span.name.absent", null, "judging…");
  const given = page.state !== "follows" && page.validated.content;
  const name = given || page.decision?.label;
  if (name) return h("span.name", { class: given && "given", title: name }, `${given ? "✓ " : ""}${name}`);
  const guess = !page.blank && page.document !== null && !page.content.novel && page.content.best;
  return h("span.name.absent", null, guess && `${guess}?`);
}

/**
 * Marks a place in doubt, and says which way it stands for now.
 * @param {Wire.Page} page
 */
function doubt(page) {
  const [look, text] = page.starts_document ? ["starts", "starts?"] : ["continues", "continues?"];
  return h("i.doubt", { class: look, title: reason("boundary").meaning }, text);
}

/**
 * @param {Wire.Page} page
 * @param {boolean} withPicture
 */
export function tileContent(page, withPicture) {
  return [
    h("div.thumb", null, withPicture && thumbnail(page)),
    h("div.flags", null, flags(page)),
    asksBoundary(page) && doubt(page),
    h("div.caption", null, h("b", null, shortName(page).replace(/\.\w+(?=,|$)/, "")), className(page)),
  ];
}
