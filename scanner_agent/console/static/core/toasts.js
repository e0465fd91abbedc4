// Short messages that come and go.

import { h, redraw } from "./dom.js";

const SECONDS = { plain: 3, good: 8, warn: 12, bad: 20 };
const MOST = 3;
let shown = [];

export function toast(text, tone = "plain") {
  const message = { text, tone };
  // A plain message only confirms a key, so the next one takes its place.
  const others = shown.filter((one) => one.text !== text && !(tone === "plain" && one.tone === "plain"));
  shown = [...others, message].slice(-MOST);
  setTimeout(() => dismiss(message), SECONDS[tone] * 1000);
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
