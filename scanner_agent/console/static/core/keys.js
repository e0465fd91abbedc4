// The keyboard. A command is {key, label, run}, and may have `enabled` and `hidden` (from the
// list of keys). `key` is named as by `keyName`.

import { redraw } from "./dom.js";
import { dismissToasts } from "./toasts.js";

const NAMES = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

/** Such as "R", "Shift+2", "Ctrl+Z" or "?". The top row counts as digits in every layout, and other alphabets as the Latin letters in their places. */
export function keyName(event) {
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  const latin = /^[ -~]$/.test(event.key);
  const letter = latin ? event.key.toUpperCase().trim() || null : /^Key(\w)$/.exec(event.code)?.[1];
  const name = digit ?? letter ?? NAMES[event.key] ?? event.key;
  const shifted = event.shiftKey && name !== "?";
  const held = [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt", shifted && "Shift"];
  return [...held.filter(Boolean), name].join("+");
}

function belongsToControl(target, name) {
  if (target.matches("input")) return name !== "Esc";
  // A menu keeps the focus when it is closed with no new choice, and must not swallow the screen's keys.
  if (target.matches("select")) return ["↑", "↓", "Enter"].includes(name);
  return target.matches("button, a") && ["Space", "Enter"].includes(name);
}

export function listenToKeys(commands) {
  let pointing = false;
  document.addEventListener("pointerdown", () => (pointing = true));

  // A control that kept the focus after a click would take the next Space, which was meant to scan.
  const letGo = (selector) => (event) => {
    if (pointing && !event.target.closest("dialog")) event.target.closest(selector)?.blur();
  };
  document.addEventListener("click", letGo("button, a"), true);
  document.addEventListener("change", letGo("select"));

  document.addEventListener("keydown", (event) => {
    pointing = false;
    const name = keyName(event);
    if (document.querySelector("dialog") || belongsToControl(event.target, name)) return;
    if (name === "Esc") {
      event.target.blur();
      dismissToasts();
    }
    const command = commands().find(({ key }) => key === name);
    if (!command) return;
    event.preventDefault();
    if (command.enabled === false) return;
    Promise.resolve(command.run()).finally(redraw);
    redraw();
  });
}
