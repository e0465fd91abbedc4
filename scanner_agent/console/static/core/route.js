// Which screen is shown. The address holds its name, so a reload and the Back button keep to it.

import { redraw } from "./dom.js";
import { refresh } from "./station.js";

export function screenName() {
  return location.hash.slice(1) || "scan";
}

export function goTo(name) {
  location.hash = name;
}

window.addEventListener("hashchange", () => {
  document.activeElement?.blur();
  refresh("screen");
  redraw();
});
