// @ts-check
// The cards of the Learning and Report screens.

import { h } from "../core/dom.js";

/**
 * @param {string} name
 * @param {string | null} note A few words beside the heading.
 * @param {...unknown} content
 */
export function card(name, note, ...content) {
  return h("section.card", { "aria-label": name }, h("h3", null, name, h("small", null, note)), content);
}

/** @param {Wire.Figure[]} figures As the daemon worded them. */
export function figureCards(figures) {
  return h(
    "div.figures",
    null,
    figures.map(({ name, value, note }) =>
      card(name, null, h("p.figure", null, value), h("small", null, note)),
    ),
  );
}

/** @param {string} text What a card says until it has something to plot. */
export function placeholder(text) {
  return h("p.placeholder", null, text);
}
