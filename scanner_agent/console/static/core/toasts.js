// Short messages that come and go, in a line at the foot of the window.

import { h, redraw } from "./dom.js";

const SECONDS = { plain: 3, good: 8, warn: 12, bad: 20 };
const MOST = 3;
let shown = [];

/**
 * A message takes the place of the last one on its `topic`. Plain ones only confirm a key, so they share
 * one, and with the refusal of a key too.
 */
export function toast(text, tone = "plain", topic = tone === "plain" ? "key" : text) {
  const message = { text, tone, topic };
  const others = shown.filter((one) => one.text !== text && one.topic !== topic);
  shown = [...others, message].slice(-MOST);
  setTimeout(() => dismiss(message), (topic === "key" ? SECONDS.plain : SECONDS[tone]) * 1000);
  redraw();
}

function dismiss(message) {
  shown = shown.filter((one) => one !== message);
  redraw();
}

export function dismissToasts() {
  shown = [];
  redraw();
}

export function toasts() {
  const one = (message) =>
    h("p.toast", { key: message.text, class: message.tone, onclick: () => dismiss(message) }, message.text);
  return h("div.toasts", { role: "log", "aria-label": "Messages" }, shown.map(one));
}
