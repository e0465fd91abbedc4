// The pages chosen in the grid, and the cursor that the arrows move.

export const selection = { ids: new Set(), cursor: null };
let anchor = null;

export function selectOnly(page) {
  selection.ids = new Set([page.id]);
  selection.cursor = anchor = page.id;
}

export function selectAll(pages) {
  selection.ids = new Set(pages.map(({ id }) => id));
}

export function toggle(page) {
  if (!selection.ids.delete(page.id)) selection.ids.add(page.id);
  selection.cursor = anchor = page.id;
}

/** From the page last chosen alone to this one. */
export function extendTo(page, pages) {
  const ends = [anchor, page.id].map((id) => pages.findIndex((one) => one.id === id));
  if (ends[0] < 0) return selectOnly(page);
  selectAll(pages.slice(Math.min(...ends), Math.max(...ends) + 1));
  selection.cursor = page.id;
}

/** Only among the pages on show: a key never touches one that the filter hides. */
export function selected(pages) {
  return pages.filter(({ id }) => selection.ids.has(id));
}
