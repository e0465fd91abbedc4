// The wire's terms and numbers, in the operator's words.

import { station } from "./station.js";

export const MODES = { color: "colour", gray: "grey", lineart: "line art" };

export const SOURCES = {
  flatbed: "Glass",
  feeder: "Feeder",
  duplex: "Feeder, both sides",
  fronts: "Fronts first",
  backs: "Then their backs",
};

/** The states whose words on the wire say too little as a heading. */
const STATE_HEADINGS = {
  captured: "Being judged",
  review: "Needs you",
  audit: "Spot check",
  accepted: "Accepted alone",
};

export const FAULTS = {
  jam: "Paper jam",
  "double-feed": "Double feed",
  "cover-open": "The cover is open",
  short: "The page came only in part",
  missing: "The scanner is not connected",
  busy: "Another program has the scanner",
  denied: "No permission to use the scanner",
  hang: "The scanner stopped answering",
  crash: "The scanner's driver crashed",
};

function term(word, isState) {
  const found = station.terms.find((one) => one.word === word && (one.kind === "state") === isState);
  return { ...found, word: word.replaceAll("-", " ") };
}

/** A reason or flag in the daemon's words: {word, meaning, remedy, dismissible}. */
export function reason(name) {
  return term(name, false);
}

/** A page's state, likewise. Its `word` is a heading. */
export function pageState(name) {
  return { ...term(name, true), word: STATE_HEADINGS[name] ?? name[0].toUpperCase() + name.slice(1) };
}

export function percent(share, digits = 0) {
  return share === null ? "–" : `${Number((share * 100).toFixed(digits))}%`;
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Of a protocol or a capture. */
export function settings({ dpi, mode, depth }) {
  return [dpi && `${dpi} dpi`, depth > 8 && `${depth}-bit`, MODES[mode]].filter(Boolean).join(" ");
}

/** What another scan of a page may cure, as in "streaked and blurred". */
export function spoilage(page) {
  return page.spoilt.map((name) => (name === "streak" ? "streaked" : reason(name).word)).join(" and ");
}

/** The least that tells a page from the others of its batch: "12 back", or the name of its file. */
export function shortName(page) {
  if (!goesByFile(page)) return `${page.sheet ?? "?"}${page.side === "back" ? " back" : ""}${half(page)}`;
  return page.file.split("/").at(-1) + (page.page > 1 ? `, page ${page.page}` : "") + half(page);
}

function half(page) {
  return page.half ? `, ${page.half}` : "";
}

export function goesByFile(page) {
  return station.status.kind.folder_only && page.file !== null;
}

/** A page's name where its batch is plain to see. `page.name` is the whole of it. */
export function sheet(page) {
  if (page.sheet === null) return page.name;
  return goesByFile(page) ? shortName(page) : `Sheet ${page.sheet}${page.side === "back" ? ", back" : ""}${half(page)}`;
}

/** The same name within a sentence. A file's name keeps its capitals. */
export function sheetInText(page) {
  return goesByFile(page) ? sheet(page) : sheet(page).toLowerCase();
}

/** The name of the document that a page of mail is in. Null for any other page. */
export function documentName(page) {
  return station.status.kind.unit === "document" && page.document ? `Document ${page.document}` : null;
}

/** What this station calls another capture of a page, and the list of the pages that need one. */
export function retakeWords() {
  return station.status.kind.folder_only
    ? { noun: "retake", list: "To retake", open: "Retakes…", later: "Leave it for a retake" }
    : { noun: "re-feed", list: "To re-feed", open: "Re-feed…", later: "Leave it to be re-fed" };
}

/** Of a page that the station turned. */
export function turnWords({ rotation }) {
  const lies = rotation === 180 ? "upside down" : "on its side";
  return `The station turned this page. Its master file lies ${lies}, as it came.`;
}

/** What the daemon takes for one name: case, spacing, hyphens and Unicode form make no difference. */
export function nameKey(name) {
  const folded = name.normalize("NFKC").toUpperCase().toLowerCase();
  return folded.replace(/[\s_-]+/g, " ").trim();
}

/** As in "2025-03-14", in local time. */
export function day(seconds) {
  return new Date(seconds * 1000).toLocaleDateString("sv");
}

export function dateAndTime(seconds) {
  return `${day(seconds)} ${new Date(seconds * 1000).toLocaleTimeString("sv", { timeStyle: "short" })}`;
}

/** A whole number of minutes, hours or days. */
export function span(seconds) {
  const units = { day: 86400, hour: 3600, minute: 60 };
  const unit = Object.keys(units).find((name) => seconds >= units[name]);
  return count(seconds / units[unit], unit);
}

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const dated = today ? {} : { day: "numeric", month: "short" };
  return date.toLocaleString([], { ...dated, hour: "2-digit", minute: "2-digit" });
}
