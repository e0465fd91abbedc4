// The one dialog that can be open.

import { Failure } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { button } from "./controls.js";

let open = null;
let opened = 0;

/**
 * `body()` describes the fields. `submit()` does the work, and its Failure is shown with the fields
 * still filled in. `confirm` is the text of its button, or a function that gives it.
 */
export function openDialog({ title, body, confirm, submit, wide }) {
  open = { title, body, confirm, submit, wide, key: ++opened, error: null, busy: false };
  redraw();
}

export function closeDialog() {
  document.querySelector("dialog")?.close(); // which gives the focus back
  open = null;
  redraw();
}

async function onsubmit(event) {
  event.preventDefault();
  const mine = open;
  if (mine.busy) return;
  Object.assign(mine, { busy: true, error: null });
  try {
    await mine.submit?.();
    if (open === mine) closeDialog();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    mine.error = error.message;
  } finally {
    mine.busy = false;
  }
}

/** Browsers do this for text fields only. */
function onkeydown(event) {
  if (event.key !== "Enter" || event.target.closest("button") || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) event.currentTarget.requestSubmit();
}

function show(element) {
  if (element.open) return;
  element.showModal();
  if (document.activeElement.matches("input")) document.activeElement.select();
}

export function dialog() {
  if (!open) return null;
  const { title, body, confirm, wide, key, error, busy } = open;
  const label = typeof confirm === "function" ? confirm() : confirm;
  return h(
    "dialog",
    { key, class: wide && "wide", "aria-label": title, drawn: show, oncancel: closeDialog },
    h(
      "form",
      { onsubmit, onkeydown, "aria-busy": busy },
      h("h2", null, title),
      h("div.dialog-body", null, body()),
      error && h("p.note.bad", { role: "alert" }, error),
      h(
        "footer",
        null,
        button({ key: "Esc", label: label ? "Cancel" : "Close", run: closeDialog }, "quiet"),
        label && h("button.button.primary", { type: "submit" }, h("span", null, label)),
      ),
    ),
  );
}

/** A list of commands to choose one from. */
export function openMenu(title, commands) {
  const closing = (command) => ({
    ...command,
    run() {
      closeDialog();
      return command.run();
    },
  });
  const body = () =>
    h(
      "div.menu",
      null,
      commands.map((command) => button(closing(command), "quiet")),
    );
  openDialog({ title, body });
}
