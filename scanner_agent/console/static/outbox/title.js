// @ts-check
// Giving a document a title.

import { perform } from "../core/act.js";
import { field, input } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/**
 * @param {number} page Any page of the document.
 * @param {string | null} title The one that it has now.
 */
export function askTitle(page, title) {
  const form = { title: title ?? "" };
  const hint = "It names the document's file, and is its title in paperless-ngx. Leave it empty for none.";
  openDialog({
    title: "The document's title",
    body: () => field("Title", input(form, "title"), hint),
    confirm: "Save",
    submit: () => perform("edit_pages", { pages: [page], title: form.title.trim() || null }),
    wide: false,
  });
}
