// Dialogs. One shows at a time, and a question may lie over it until that is answered.

import { Failure } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { Glance } from "../core/pace.js";
import { button } from "./controls.js";

/** What a `submit()` returns to keep its dialog open. */
export const STAY_OPEN = Symbol("stay open");

let open = null;
/** Those that wait for an answer, oldest first. */
const questions = [];
const questionGlance = new Glance();
let opened = 0;

/**
 * `body()` describes the fields. `submit()` does the work, and its Failure is shown with the fields
 * still filled in. `confirm` is the text of its button, or a function that gives it. A `required` dialog
 * cannot be cancelled.
 *
 * @param {{title: string, body: () => unknown, confirm?: string | (() => string), submit?: () => unknown,
 *   wide?: boolean, required?: boolean}} options
 */
export function openDialog({ title, body, confirm, submit, wide, required }) {
  open = { title, body, confirm, submit, wide, required, key: ++opened, error: null, busy: false };
  redraw();
}

/** Ask before something is done that the operator may not have meant. Resolves to whether they agreed. */
export function ask(title, text, confirm) {
  return new Promise((resolve) => {
    const body = () => h("p.note.warn", { role: "alert" }, text);
    questions.push({ title, body, confirm, resolve, key: ++opened });
    redraw();
  });
}

function close(agreed) {
  document.querySelector("dialog")?.close(); // which gives the focus back
  if (questions.length) questions.shift().resolve(agreed);
  else open = null;
  redraw();
}

export function closeDialog() {
  close(false);
}

async function onsubmit(event) {
  event.preventDefault();
  if (questions.length) {
    // A question comes unasked, so an early Enter was meant for something else.
    if (questionGlance.saw(questions[0])) close(true);
    return;
  }
  const mine = open;
  if (mine.busy) return;
  Object.assign(mine, { busy: true, error: null });
  try {
    if ((await mine.submit?.()) === STAY_OPEN) return;
    if (open === mine && questions.length) open = null;
    else if (open === mine) closeDialog();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!error.declined) mine.error = error.message;
  } finally {
    mine.busy = false;
  }
}

/** Enter confirms from any field. Browsers do this for text fields only. */
function onkeydown(event) {
  if (event.key !== "Enter" || event.target.closest("button") || event.isComposing) return;
  event.preventDefault();
  event.currentTarget.requestSubmit();
}

/** The focus goes to the first field, or with none to the button that confirms. */
function show(element) {
  if (element.open) return;
  element.showModal();
  questionGlance.shows(questions[0]);
  const first = element.querySelector("input, select") ?? element.querySelector("[type=submit]");
  first?.focus();
  first?.select?.();
}

export function dialog() {
  const shown = questions[0] ?? open;
  if (!shown) return null;
  const { title, body, confirm, wide, required, key, error, busy } = shown;
  const label = typeof confirm === "function" ? confirm() : confirm;
  // A browser may close a dialog on Esc whatever the handler says. The next redraw shows it again.
  const oncancel = required ? () => setTimeout(redraw) : closeDialog;
  return h(
    "dialog",
    { key, class: wide && "wide", "aria-label": title, drawn: show, oncancel },
    h(
      "form",
      { onsubmit, onkeydown, "aria-busy": busy },
      h("h2", null, title),
      h("div.dialog-body", null, body()),
      error && h("p.note.bad", { role: "alert" }, error),
      h(
        "footer",
        null,
        !required && button({ key: "Esc", label: label ? "Cancel" : "Close", run: closeDialog }, "quiet"),
        label && h("button.button.primary", { type: "submit" }, h("span", null, label)),
      ),
    ),
  );
}

/** The button of a command that closes the dialog first. */
export function closingButton(command, look) {
  function run() {
    closeDialog();
    return command.run();
  }
  return button({ ...command, run }, look);
}

/** A list of commands to choose one from. */
export function openMenu(title, commands) {
  const buttons = () => commands.map((command) => closingButton(command, "quiet"));
  openDialog({ title, body: () => h("div.menu", null, buttons()) });
}
