// @ts-check
// Correcting page labels, such as "14" and "xii".

import { perform } from "../core/act.js";
import { station } from "../core/station.js";
import { count } from "../core/words.js";
import { choice, field, input } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

const WAYS = [
  ["given", "Count from this label"],
  ["none", "No number, as a plate has"],
  ["station", "As the station reads them"],
];

/** @param {Wire.Page[]} pages */
function askLabel(pages) {
  const form = { way: "given", label: pages[0].page_label ?? "" };
  const hint = "Such as 14, xii or Plate 1. Any further pages count on from it.";
  const chosen = () => ({ given: form.label.trim(), none: "" })[form.way] ?? null;
  openDialog({
    title: `Label ${count(pages.length, "page")}`,
    body: () => [
      field("Label", input(form, "label", { maxlength: 40 }), hint),
      field("Numbering", choice(form, "way", WAYS)),
    ],
    confirm: "Save",
    submit: () => perform("edit_pages", { pages: pages.map(({ id }) => id), page_label: chosen() }),
  });
}

/** @param {Wire.Page[]} pages */
export function labelCommand(pages) {
  const enabled = pages.length > 0 && station.status.kind.unit === "page";
  return { key: "Shift+L", label: "Correct the page label…", enabled, run: () => askLabel(pages) };
}
