// @ts-check
// The dialog for a batch's name and, in a library, its book's catalogue data.

import { perform } from "../core/act.js";
import { station } from "../core/station.js";
import { showBatch } from "../pages/batch.js";
import { field, input } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/** Each field of a book, with its label and any hint. */
const CATALOGUE = [
  ["title", "Title"],
  ["author", "Author"],
  ["year", "Year"],
  ["identifier", "Identifier"],
  ["language", "Language", "A code, such as de or ger."],
  ["rights", "Rights", "A statement, or the address of a licence."],
];

/** @param {{name: string, book: Record<string, string | null>, dpi: number | null}} info */
export function editDetails(info) {
  /** @type {Record<string, string | number | null>} */
  const before = { new_name: info.name, ...info.book, dpi: info.dpi };
  const form = { ...before };
  const isBook = station.status.kind.unit === "page";
  openDialog({
    title: `Details of ${info.name}`,
    body: () => [
      field("Name of the batch", input(form, "new_name", { required: true })),
      isBook &&
        CATALOGUE.map(([name, label, hint]) => field(label, input(form, name, { maxlength: 2000 }), hint)),
      field(
        "Resolution (dpi)",
        input(form, "dpi", { type: "number", min: 50, max: 9600 }),
        "Of its watched files, if they do not record the true one.",
      ),
    ],
    confirm: "Save",
    async submit() {
      // Only what was changed here is sent, so that a colleague's other changes stand.
      const now = Object.entries({ ...form, dpi: Number(form.dpi) || null });
      const changed = Object.fromEntries(now.filter(([name, value]) => value !== before[name]));
      await perform("edit_batch", { name: info.name, ...changed });
      if ("new_name" in changed) showBatch(changed.new_name);
    },
  });
}
