// The Pairs screen: two watched files side by side, to be paired as fronts and backs or kept apart.

import { act } from "../core/act.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { Glance } from "../core/pace.js";
import { goTo } from "../core/route.js";
import { refresh, station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { count } from "../core/words.js";
import { undoCommand } from "../pages/undo.js";
import { button, empty } from "../ui/controls.js";
import { master, picture, thumbnail } from "../ui/pictures.js";
import { pictureSize } from "../scan/viewer.js";

/** @typedef {{file: string, batch: number, side: ?string, pages: number[]}} UnpairedFile */

export const title = "Pairs";
export const key = "I";
/** Few stations need it, so the Scan screen leads here when there is something to ask. */
export const tabless = true;

const BACK = { key: "S", label: "Back to Scan", run: () => goTo("scan") };
const glance = new Glance();
/** What the operator chose to see: each file by its first page, and the sheet by its place from 0. */
let chosen = { fronts: null, backs: null, sheet: 0 };
/** The pages on show, by id. */
let pages = new Map();

/** @returns {UnpairedFile[]} */
const waiting = () => station.status?.unpaired ?? [];
const idOf = (file) => file?.pages[0];

/** The two files on show, the files that could be the backs, and the two sides of the sheet on show. */
function shown() {
  const files = waiting();
  const find = (among, id) => among.find((file) => idOf(file) === id);
  const fronts = find(files, chosen.fronts) ?? files.find((file) => file.side !== "back") ?? files[0];
  const misfit = (file) => 2 * (file.pages.length !== fronts.pages.length) + (file.side === "front");
  const others = files
    .filter((file) => file !== fronts && file.batch === fronts.batch)
    .sort((a, b) => misfit(a) - misfit(b));
  const backs = find(others, chosen.backs) ?? others[0];
  const sheet = chosen.sheet % (fronts?.pages.length ?? 1);
  return { fronts, backs, others, sheet, sides: [fronts?.pages[sheet], backs?.pages.at(-1 - sheet)] };
}

/** A watcher. */
export async function update() {
  const ids = shown().sides.filter(Boolean);
  const found = ids.length ? (await call("pages", { ids })).pages : [];
  pages = new Map(found.map((page) => [page.id, page]));
}

function choose(change) {
  const { fronts, backs } = shown();
  chosen = { fronts: idOf(fronts), backs: idOf(backs), sheet: 0, ...change };
  return refresh("screen");
}

/** Send an answer, unless the files on show have only just come. */
async function answer(what, op, args) {
  const { sides } = shown();
  if (!glance.saw(String(sides))) {
    return toast("Not taken: these files have only just come. Look, and answer again.", "warn", "key");
  }
  if (!(await act(op, args))) return;
  chosen = { fronts: null, backs: null, sheet: 0 };
  toast(what);
}

export function commands() {
  const { fronts, backs, others, sheet } = shown();
  const after = (files, file) => idOf(files[(files.indexOf(file) + 1) % files.length]);
  const pair = () => answer("Paired.", "pair_files", { fronts: idOf(fronts), backs: idOf(backs) });
  const apart = () => answer("Kept apart.", "keep_apart", { page: idOf(fronts) });
  const command = (key, label, enabled, run) => ({ key, label, enabled: Boolean(enabled), run });
  return {
    pair: command("J", "Pair them", backs?.pages.length === (fronts?.pages.length ?? 0), pair),
    apart: command("T", "Keep the left file apart", fronts, apart),
    sheet: command("↓", "Next sheet", fronts?.pages.length > 1, () => choose({ sheet: sheet + 1 })),
    left: command("←", "Another file on the left", waiting().length > 1, () =>
      choose({ fronts: after(waiting(), fronts), backs: null }),
    ),
    right: command("→", "Another file on the right", others.length > 1, () =>
      choose({ backs: after(others, backs) }),
    ),
    undo: undoCommand(),
  };
}

/** What the Scan screen says while files wait here. */
export function reminder() {
  if (!waiting().length) return null;
  const look = button({ key, label: "Pair or keep apart", run: () => goTo("pairs") }, "small");
  const text = `Waiting for the other sides: ${count(waiting().length, "watched file")}.`;
  return h("div.note.warn.reminder", null, h("span", null, text), look);
}

/** @param {UnpairedFile | undefined} file */
function figure(file, id, role) {
  if (!file) return h("figure", null, empty("page", "No other file", "Its other sides have not come."));
  const page = pages.get(id);
  const name = file.file.split("/double-sided/").at(-1);
  const place = id ? `page ${file.pages.indexOf(id) + 1} of ${file.pages.length}` : "no page for this sheet";
  const caption = h("figcaption", null, h("strong", null, name), h("small", null, `${role}, ${place}`));
  return h("figure", { key: role }, h("div.glass", null, page && paper(page)), caption);
}

function paper(page) {
  const { id, width, height } = master(page);
  const ratio = page.rotation % 180 ? height / width : width / height;
  const sharp = picture(page, { capture: id, size: pictureSize() });
  return h("div.paper", { style: { "--ratio": ratio || 1 } }, thumbnail(page), sharp);
}

function question({ fronts, backs, sheet }) {
  if (!backs) return ["Has this file no other sides?", "Send them, or keep it apart as it is."];
  if (fronts.pages.length === backs.pages.length) {
    return ["Are these the two sides of one stack?", `If so, this is its sheet ${sheet + 1}.`];
  }
  const counts = `${count(fronts.pages.length, "front")} and ${count(backs.pages.length, "back")}`;
  return [`There are ${counts}.`, "To pair them, first discard the extra pages on the Batch screen."];
}

export function view() {
  const [now, all] = [shown(), commands()];
  if (!now.fronts) {
    const advice = "Fronts and backs that come as two files are shown here if their names do not pair them.";
    return empty("done", "No file waits for its other sides", advice, button(all.undo), button(BACK));
  }
  const [asked, advice] = question(now);
  const loaded = now.sides.every((id) => !id || pages.has(id));
  return h(
    "div.desk.pairs",
    { drawn: () => loaded && glance.shows(String(now.sides)) },
    h(
      "div.stage",
      null,
      h("div.viewer", null, figure(now.fronts, now.sides[0], "Fronts"), figure(now.backs, now.sides[1], "Backs")),
      h("div.tools", null, [all.left, all.sheet, all.right].map((one) => button(one, "small quiet"))),
    ),
    h(
      "aside.panel.card",
      { "aria-label": "Question" },
      h("header", null, h("h2", null, `${count(waiting().length, "file")} unpaired`)),
      h(
        "div.panel-body",
        null,
        h("div.note.warn", null, h("p", null, h("strong", null, asked)), h("p", null, advice)),
        h("div.boundary-answers", null, button(all.pair, "large"), button(all.apart, "large")),
      ),
      h("footer", null, button(all.undo, "large"), button(BACK, "large")),
    ),
  );
}
