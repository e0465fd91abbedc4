// What the station makes of a page, and the classes to correct it with.

import { h } from "../core/dom.js";
import { activeClasses, station } from "../core/station.js";
import {
  documentName,
  pageState,
  percent,
  reason,
  retakeWords,
  settings,
  sheetInText,
  spoilage,
} from "../core/words.js";
import { leadOf, waits } from "../pages/batch.js";
import { partButtons } from "../pages/crop.js";
import { bar, button, kbd } from "../ui/controls.js";
import { showsDetails } from "../ui/details.js";
import { master } from "../ui/pictures.js";
import { isOnGlass } from "./current.js";

const RUNNERS_UP = 2;

/** Why the page waits, if it does, and the answers that no other part of the panel offers. */
export function question(page, commands) {
  const offered = new Set(page.questions.flatMap(({ answers }) => answers));
  if (page.twin === null) offered.delete("discard"); // the tools have it
  const answers = [...offered].filter((kind) => kind !== "accept").flatMap((kind) => commands[kind] ?? []);
  // Enter would keep a flawed page as it is, so the way to go on without that is shown too.
  if (spoilage(page) && waits(page) && !isOnGlass(page) && commands.waiting.enabled) {
    answers.push({ ...commands.waiting, label: retakeWords().later });
  }
  const terms = [...page.reasons.map(reason), ...(page.state === "audit" ? [pageState("audit")] : [])];
  const line = ({ meaning, remedy }) => h("p", null, meaning, " ", h("strong", null, remedy));
  return (
    waits(page) &&
    h(
      "div.note.warn",
      null,
      terms.length ? terms.map(line) : h("p", null, page.questions[0].text),
      partButtons(page),
      answers.map((command) => button(command, "small")),
    )
  );
}

function headline(verdict, given, absent) {
  const name = given ?? verdict?.best;
  if (!name) return h("p.verdict.absent", null, absent);
  // A novel page's confidence only compares the classes, none of which it is like.
  if (!given && verdict.novel) {
    return h("p.verdict", null, h("strong", null, "Unknown"), h("span", { title: name }, `nearest: ${name}`));
  }
  const corrected = verdict?.best && !verdict.novel && verdict.best !== name;
  const aside = given ? (corrected ? `✓ not ${verdict.best}` : "✓ answered") : null;
  return [
    h(
      "p.verdict",
      null,
      h("strong", { title: name }, name),
      given
        ? h("span.given", null, aside)
        : h("span", null, `${percent(Math.min(verdict.confidence, 0.99))} sure`),
    ),
    !given && bar(verdict.confidence),
  ];
}

function runnersUpOf(verdict) {
  const others = Object.entries(verdict?.scores ?? {}).filter(([name]) => name !== verdict.best);
  return others
    .sort((a, b) => b[1] - a[1])
    .slice(0, RUNNERS_UP)
    .map(([name]) => name);
}

/** The digits never move, so the runners-up are marked where they stand. */
export function classButtons(task, verdict, chosen, choose) {
  const runnersUp = runnersUpOf(verdict);
  const listed = activeClasses(task).filter(
    ({ digit, name }) => digit !== null || name === chosen || runnersUp.includes(name),
  );
  return listed.map(({ id, name, digit }) =>
    h(
      "button.class-key",
      { key: id, title: name, "aria-pressed": name === chosen, onclick: () => choose(task, name) },
      digit !== null && kbd(task === "content" ? digit : `Shift+${digit}`),
      h("span.name", null, name),
      showsDetails() &&
        runnersUp.includes(name) &&
        task === "content" &&
        h("small", null, ["2nd", "3rd"][runnersUp.indexOf(name)]),
    ),
  );
}

export function contentSection(page, choose, other) {
  const lead = leadOf(page);
  const verdict = lead.blank ? null : lead.content;
  const given = lead.validated.content ?? (lead.decision?.by === "batch" ? lead.decision.label : null);
  const absent = { captured: "Judging…", separator: "Separator sheet", review: "Which class is this?" };
  const followed = documentName(lead) ? "as its document" : `as ${sheetInText(lead)}`;
  const origin = lead === page ? showsDetails() && verdict?.best && `stage: ${verdict.stage}` : followed;
  return h(
    "section",
    { "aria-label": "Content" },
    h("h3", null, lead === page ? "Content" : "Its document", origin && h("small", null, origin)),
    headline(verdict, given, (lead.blank ? "Blank page" : absent[page.state]) ?? "No verdict"),
    h(
      "div.class-keys",
      null,
      classButtons("content", verdict, given ?? (verdict?.novel ? null : verdict?.best), choose),
      button(other, "other"),
    ),
  );
}

export function qualitySection(page, choose) {
  const given = page.validated.quality;
  const [second] = runnersUpOf(page.quality);
  if (!page.quality && !showsDetails()) return null;
  return h(
    "section",
    { "aria-label": "Quality" },
    h("h3", null, "Quality", showsDetails() && second && h("small", null, `2nd: ${second}`)),
    showsDetails() &&
      headline(page.quality, given, page.state === "captured" ? "Judging…" : "Not judged on such a page"),
    page.quality &&
      h(
        "div.class-keys.row",
        null,
        classButtons("quality", page.quality, given ?? page.quality.best, choose),
      ),
  );
}

function whyThisProtocol(page) {
  const { decision } = page;
  const protocolOf = (name) => activeClasses("content").find((one) => one.name === name)?.protocol;
  if (decision) {
    const own = protocolOf(decision.label);
    if (own === page.protocol) return `Class ${decision.label} calls for it.`;
    if (!own && page.protocol === station.status.settings.default_protocol) {
      return `Class ${decision.label} has no protocol of its own.`;
    }
  }
  if (page.protocol !== station.status.settings.default_protocol || decision) return "The batch sets it.";
  const likely = !page.blank && !page.content.novel && protocolOf(page.content.best);
  return likely && likely !== page.protocol
    ? `The first scan. As ${page.content.best}, it would need ${settings(station.protocols[likely])}.`
    : "Every page gets this first scan.";
}

/** Why the page needs another scan, unless its question says so. */
function refeedNote(page, waive) {
  const rescanning = isOnGlass(page) && ["rescanning", "judging"].includes(station.status.scanner.state);
  const isAsked = page.questions.some(({ answers }) => answers.includes("waive"));
  const why = `${retakeWords().list}: it is ${spoilage(page) || settings(master(page))}.`;
  const note = h("div.note.refeed", null, h("span", null, why), button(waive, "small"));
  return page.refeed && !rescanning && !isAsked && note;
}

export function protocolSection(page, waive) {
  const protocol = station.protocols[page.protocol];
  const rescanned = master(page) !== page.captures[0] && !page.refeed;
  const { uses_protocols: usesProtocols, folder_only: folderOnly } = station.status.kind;
  return [
    refeedNote(page, waive),
    ((usesProtocols && !folderOnly) || showsDetails()) &&
      h(
        "section",
        { "aria-label": "Protocol" },
        h("h3", null, "Protocol", h("small", null, page.protocol)),
        h(
          "p",
          null,
          protocol && h("strong", null, `${settings(protocol)}. `),
          whyThisProtocol(page),
          rescanned && " The rescan is the master.",
        ),
      ),
  ];
}
