// Setting up and finishing a batch, and moving its pages.

import { perform } from "../core/act.js";
import { call, Failure } from "../core/api.js";
import { h } from "../core/dom.js";
import { activeClasses, station } from "../core/station.js";
import { count, retakeWords, shortName } from "../core/words.js";
import { batch, showBatch, waitingIn } from "../pages/batch.js";
import { move } from "../pages/edits.js";
import { button, checkbox, choice, field, input } from "../ui/controls.js";
import { ask, openDialog } from "../ui/dialog.js";
import { protocolWords } from "./filters.js";

const SPLITS = [
  ["manual", "At separators, labels and cuts"],
  ["stacks", "Also at the first pages of a stack that has none"],
  ["auto", "Also wherever the station finds a first page"],
];

/** The batch of this name, if there is one. */
async function batchNamed(name) {
  try {
    return (await call("batches", { name })).batches[0];
  } catch (error) {
    if (error.code !== "not-found") throw error;
  }
}

/** A form for a new batch starts empty, so on a batch that exists it changes only what was filled in. */
async function joinExisting(found, settings) {
  const filled = Object.entries(settings).filter(([, value]) => value !== null);
  const has = `It is ${found.state}, with ${count(found.pages, "page")}.`;
  const keeps = filled.length ? "It keeps the settings that you left empty." : "It keeps its settings.";
  const text = `${has} New pages would go to its end. ${keeps}`;
  if (!(await ask(`Batch ${found.name} exists already`, text, "Scan into it"))) {
    throw new Failure("declined", "Nothing was changed.");
  }
  return Object.fromEntries(filled);
}

/** With no `info`, a new batch. Either way, new pages go to it afterwards. */
export function setUpBatch(info) {
  const form = { name: "", split: null, pinned_class: null, pinned_protocol: null, ...info };
  const number = (name) => input(form, name, { type: "number", min: 1, max: 1_000_000 });
  const classes = activeClasses("content").map(({ name }) => [name, name]);
  const protocols = Object.keys(station.protocols).map((name) => [name, protocolWords(name)]);
  const { unit, folder_only: folderOnly, uses_protocols: usesProtocols } = station.status.kind;
  const noun = folderOnly ? "Pages" : "Sheets";
  let divided = info?.divided ?? unit === "document";
  const documentFields = () => [
    field(
      "Where documents start",
      choice(form, "split", info ? SPLITS : [[null, "As configured"], ...SPLITS]),
    ),
    field(`${noun} to a document`, number("document_sheets"), "If all are of one length."),
  ];
  openDialog({
    title: info ? `Batch ${info.name}` : "New batch",
    body: () => [
      !info && field("Name", input(form, "name", { required: true })),
      field(`${noun} expected`, number("expected_sheets"), "If you have counted them."),
      field(`Class of its ${unit}s`, choice(form, "pinned_class", [[null, `Judge each ${unit}`], ...classes])),
      usesProtocols &&
        field("Protocol", choice(form, "pinned_protocol", [[null, "As each class calls for"], ...protocols])),
      unit === "page" &&
        checkbox("Blank pages are skipped", Boolean(form.skip_blanks), (on) => (form.skip_blanks = on)),
      unit === "page" && checkbox("Part each opening into two pages", form.spreads, (on) => (form.spreads = on)),
      form.spreads && checkbox("It is read from right to left", form.right_to_left, (on) => (form.right_to_left = on)),
      divided
        ? documentFields()
        : button({ label: "It holds several documents…", run: () => (divided = true) }, "quiet"),
    ],
    confirm: info ? "Save, and add to it" : "Start the batch",
    async submit() {
      const settings = {
        expected_sheets: Number(form.expected_sheets) || null,
        document_sheets: Number(form.document_sheets) || null,
        ...(form.split && { split: form.split }),
        ...(form.skip_blanks !== info?.skip_blanks && { skip_blanks: form.skip_blanks }),
        pinned_class: form.pinned_class,
        pinned_protocol: form.pinned_protocol,
      };
      const found = !info && (await batchNamed(form.name));
      await perform("open_batch", {
        name: form.name,
        ...(found ? await joinExisting(found, settings) : settings),
      });
      const changed = ["spreads", "right_to_left"].filter((name) => form[name] !== info?.[name]);
      if (changed.length) {
        await perform("edit_batch", { name: form.name, ...Object.fromEntries(changed.map((name) => [name, form[name]])) });
      }
      showBatch(null);
    },
  });
}

export function finishBatch(info) {
  const miscounted = info.expected_sheets !== null && info.expected_sheets !== info.counted_sheets;
  const doubts = [
    ...info.sequence_breaks,
    info.note && `It is paused. ${info.note}`,
    miscounted && `It has ${count(info.counted_sheets, "sheet")}, and should have ${info.expected_sheets}.`,
    info.states.unpaired && `Awaiting the other side: ${count(info.states.unpaired, "page")}.`,
    waitingIn(info) && `Still to review: ${count(waitingIn(info), "page")}.`,
    info.refeed && `Still to ${retakeWords().noun}: ${count(info.refeed, "page")}.`,
  ].filter(Boolean);
  openDialog({
    title: `Finish batch ${info.name}?`,
    body: () => [
      h("p", null, `It has ${count(info.pages, "page")}. The next page starts another batch.`),
      doubts.map((doubt) => h("p.note.warn", null, doubt)),
    ],
    confirm: doubts.length ? "Finish it as it is" : "Finish",
    submit: () => perform("finish_batch", { name: info.name, force: doubts.length > 0 }),
  });
}

export function askWhereToMove(pages) {
  const form = { sheet: "", place: "before" };
  const noun = station.status.kind.folder_only ? "file" : "sheet";
  const places = [
    ["before", `Before that ${noun}`],
    ["after", `After that ${noun}${batch.info.divided ? ", in its document" : ""}`],
  ];
  const files = [["", "None: to the end of the batch"], ...batch.pages.map((page) => [page.sheet, shortName(page)])];
  const hint = "Leave it empty for the end of the batch. You can also drag pages.";
  openDialog({
    title: `Move ${count(pages.length, "page")}`,
    body: () => [
      noun === "file"
        ? field("File", choice(form, "sheet", files), "You can also drag pages.")
        : field("Sheet", input(form, "sheet", { type: "number", min: 1 }), hint),
      field("Where", choice(form, "place", places)),
    ],
    confirm: "Move",
    submit() {
      const moving = new Set(pages.map(({ id }) => id));
      const sides = batch.pages.filter((page) => page.sheet === Number(form.sheet) && !moving.has(page.id));
      if (form.sheet && !sides.length) throw new Failure("invalid", `The batch has no other sheet ${form.sheet}.`);
      if (form.place === "before") move(pages, sides[0]);
      else move(pages, undefined, sides.at(-1));
    },
  });
}
