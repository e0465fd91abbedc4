// @ts-check
// Whether the operator can have meant the page on show. An answer that fails this is refused, and says why.

import { Glance } from "../core/pace.js";
import { station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { sheetInText } from "../core/words.js";
import { currentPage, isAboutToBeReplaced, wasChosen } from "./current.js";

/** The picture may come some time after the page's name. A key within a reaction time of it was blind. */
const REACTION_MS = 150;

const pageGlance = new Glance();
const pictureGlance = new Glance(REACTION_MS);
const verdictGlance = new Glance();
/** Pages that were answered or edited here. Going back to one needs no second look. */
const known = new Set();
/** The page whose picture is on the screen. @type {?number} */
let pictured = null;

/** What Enter would confirm. It can change while a page waits. @param {Wire.Page} page */
function proposalOf(page) {
  const [first] = page.questions;
  return JSON.stringify([page.id, page.proposed, first?.kind === "start" && first.suggested]);
}

/** @param {Wire.Page} page */
export function pageDrawn(page) {
  pageGlance.shows(page.id);
  verdictGlance.shows(proposalOf(page));
}

/**
 * The properties for the image of the page on show, by which it counts as seen once it has loaded.
 * A page that has no picture, such as an unreadable one, must still be answered.
 * @param {Wire.Page} page
 */
export function watchedImage(page) {
  /** @param {HTMLImageElement} image */
  function drawn(image) {
    if (!image.complete || !(image.naturalWidth || station.online)) return;
    pictured = page.id;
    pictureGlance.shows(page.id);
  }
  return { drawn, onload: () => {} }; // any handler is followed by a redraw
}

/** @param {Wire.Page} page @param {boolean} confirms */
function objection(page, confirms) {
  const name = sheetInText(page);
  if (isAboutToBeReplaced()) return `the next page is being scanned, and this is still ${name}.`;
  if (wasChosen() && known.has(page.id)) return null;
  if (pictured !== page.id && !station.online) return `${name} cannot be shown until the daemon is back.`;
  if (!pageGlance.saw(page.id) || !pictureGlance.saw(page.id)) {
    return `${name} has only just come. Look, and answer again.`;
  }
  if (confirms && !verdictGlance.saw(proposalOf(page))) {
    return "the verdict has just changed. Look, and answer again.";
  }
  return null;
}

/**
 * `act`, but only for a page that was seen. With `confirms`, its verdicts must have been seen too.
 * @template {unknown[]} Args
 * @param {(...args: Args) => unknown} act
 */
export function ifSeen(act, { confirms = false } = {}) {
  return (/** @type {Args} */ ...args) => {
    const page = currentPage();
    if (!page) return;
    const refusal = objection(page, confirms);
    if (refusal) return toast(`Not taken: ${refusal}`, "warn", "key");
    known.add(page.id);
    return act(...args);
  };
}
