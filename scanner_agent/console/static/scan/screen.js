// The Scan screen: one page at a time, as it comes from the scanner or waits for review.

import { h } from "../core/dom.js";
import { activeClasses, station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { documentName, pageState, settings, sheet, sheetInText, turnWords } from "../core/words.js";
import { answer, canTakeClass, digitCommands, giveClass, needsClass } from "../pages/answers.js";
import { asksBoundary, batch, isHiddenBlank, waits } from "../pages/batch.js";
import { editCommands, either } from "../pages/edits.js";
import { pickClass } from "../pages/picker.js";
import { undoCommand } from "../pages/undo.js";
import { reminder } from "../pairs/screen.js";
import { button, chip, empty } from "../ui/controls.js";
import { showsDetails } from "../ui/details.js";
import { thumbnail } from "../ui/pictures.js";
import { answerStart, boundaryCommands, boundaryPanel, pairViewer } from "./boundary.js";
import { currentPage, isOnGlass, moveOn, nextWaiting, showPage } from "./current.js";
import { loupeCommands } from "./loupe.js";
import { paperCommands } from "./paper.js";
import { banner } from "./prompt.js";
import { orderCommand, passOver } from "./questions.js";
import { ifSeen, pageDrawn } from "./seen.js";
import { asksSequence, sequenceCommands, sequencePanel, sequenceReminder, sequenceViewer } from "./sequence.js";
import { contentSection, protocolSection, qualitySection, question } from "./verdicts.js";
import { viewer } from "./viewer.js";

export const title = "Scan";
export const key = "S";

/** The viewer and the panel of each question that is about two pages. */
const PAIR_VIEWS = { start: [pairViewer, boundaryPanel], sequence: [sequenceViewer, sequencePanel] };
const STRIP_PITCH = 84;
const STRIP_MARGIN = 170;
/** The strip tells the pages that somebody answered from those that nobody saw. */
const MARKS = { validated: "✓", accepted: "auto" };

/** Give a page a class. Where it may start a document, a content class also says that it does. */
function choose(task, name, page = currentPage(), newClass = null) {
  if (task === "content" && asksBoundary(page)) return answerStart(page, "start", { label: name, ...newClass });
  const isDue = station.status.scanner.rescan_due && isOnGlass(page);
  if (isDue && page.validated[task] === name) return paperCommands().rescan.run();
  giveClass([page], task, name, newClass);
  if (task === "content" && page.id === currentPage().id) moveOn();
}

function acceptPage(page) {
  if (needsClass(page)) {
    const hasDigits = activeClasses("content").length > 0;
    return toast(hasDigits ? "Give it a class: press its digit, or N." : "Press N to name its class.");
  }
  if (waits(page) || page.proposed.content || page.proposed.quality) answer([page], "accept");
  moveOn();
}

function acceptLabel(page) {
  if (["blank", "separator", "discarded"].includes(page?.state)) return "Go on";
  return page?.questions.some(({ kind, suggested }) => kind === "flag" && suggested) ? "Keep it" : "Accept";
}

/** The pages that the arrows and the strip go through. */
function leafed(current) {
  return batch.pages.filter((page) => page === current || !isHiddenBlank(page));
}

export function commands() {
  const page = currentPage();
  const enabled = Boolean(page) && page.state !== "matching";
  const around = leafed(page);
  const turn = (key, label, step) => {
    const to = page && around[around.indexOf(page) + step];
    return { key, label, enabled: Boolean(to), run: () => showPage(to) };
  };
  const next = nextWaiting();
  const passOn = () => {
    if (page && waits(page)) passOver(page);
    showPage(next);
  };
  const chooseForThisPage = (name, newClass) => choose("content", name, page, newClass);
  const named = () => documentName(page)?.toLowerCase() ?? sheetInText(page);
  const askForName = () => pickClass(`What is ${named()}?`, "content", chooseForThisPage);
  const pages = enabled ? [page] : [];
  const edits = editCommands(pages);
  return {
    ...paperCommands(),
    accept: {
      key: "Enter",
      label: acceptLabel(page),
      enabled: enabled && page.state !== "captured",
      run: ifSeen(() => acceptPage(page), { confirms: true }),
    },
    ...digitCommands(ifSeen(choose), enabled),
    other: {
      key: "N",
      label: activeClasses("content").length ? "Other…" : "New class…",
      enabled,
      run: ifSeen(() => (asksBoundary(page) || canTakeClass(pages)) && askForName()),
    },
    undo: undoCommand(batch.info?.name, showPage),
    previous: turn("←", "Previous page", -1),
    next: turn("→", "Next page", 1),
    waiting: { key: "W", label: "Next page that waits", enabled: Boolean(next), run: passOn },
    order: orderCommand(),
    ...loupeCommands(enabled),
    ...Object.fromEntries(
      Object.entries(edits).map(([name, edit]) => [name, { ...edit, run: ifSeen(edit.run) }]),
    ),
    ...(page && asksBoundary(page) && boundaryCommands(page)),
    ...(page && asksSequence(page) && sequenceCommands(page)),
  };
}

/** The neighbours of the page on show, as many as fit. */
function strip(current) {
  const fit = Math.max(1, Math.floor((innerHeight - STRIP_MARGIN) / STRIP_PITCH));
  const pages = leafed(current);
  const centred = pages.indexOf(current) - Math.floor(fit / 2);
  const start = Math.max(0, Math.min(centred, pages.length - fit));
  const one = (page) =>
    h(
      "button",
      {
        key: page.id,
        tabindex: -1,
        class: waits(page) ? "waits" : page.state,
        title: `${sheet(page)}: ${pageState(page.state).meaning}`,
        "aria-current": page === current,
        onclick: () => showPage(page),
      },
      thumbnail(page),
      h("span", null, page.sheet, page.side === "back" && "b", page.half?.[0].toUpperCase()),
      MARKS[page.state] && h("i", null, MARKS[page.state]),
    );
  return h("div.strip", null, pages.slice(start, start + fit).map(one));
}

/** As in "page 2 of 3". Blank sides are not delivered, so they do not count. */
function placeInDocument(page) {
  const pages = batch.pages.filter((one) => one.document === page.document && one.state !== "blank");
  const place = pages.findIndex(({ id }) => id === page.id) + 1;
  return place ? `page ${place} of ${pages.length}` : "a blank side";
}

function panel(page, all) {
  const main = needsClass(page) ? { ...all.other, label: "Class…" } : all.accept;
  const tone = waits(page) ? "warn" : { accepted: "busy", validated: "good" }[page.state];
  return h(
    "aside.panel.card",
    { "aria-label": "Verdicts" },
    h(
      "header",
      null,
      h("h2", null, documentName(page) ?? sheet(page)),
      h("small", { title: page.file }, documentName(page) ? placeInDocument(page) : batch.info.name),
      chip(pageState(page.state).word, tone, pageState(page.state).meaning),
    ),
    h(
      "div.panel-body",
      null,
      page.turned && h("p.note", null, turnWords(page)),
      question(page, all),
      contentSection(page, ifSeen(choose), all.other),
      qualitySection(page, ifSeen(choose)),
      protocolSection(page, all.waive),
    ),
    h("footer", null, button(all.undo, "large"), button(main, waits(page) ? "large primary" : "large")),
  );
}

function tools(page, all) {
  const waiting = batch.pages.filter(waits).length;
  const offersCut = batch.info.divided && !asksBoundary(page);
  return h(
    "div.tools",
    null,
    [all.loupe, all.rotate, ...(station.status.kind.unit === "page" ? [all.crop] : []), ...(offersCut ? [either(all.start, all.join)] : []), either(all.discard, all.restore)].map((command) =>
      button(command, "small quiet"),
    ),
    h("div.spacer"),
    showsDetails() && page.captures.length === 1 && h("small.name", null, settings(page.captures[0])),
    all.waiting.enabled && button(all.order, "small quiet"),
    all.waiting.enabled && button({ ...all.waiting, label: `${waiting} to review` }, "small"),
  );
}

export function view() {
  const page = currentPage();
  if (!page) {
    const advice =
      "Each page appears here with what the station makes of it. Accept that with Enter, or correct it with a digit. The more it learns, the less it asks.";
    return [banner(), reminder(), batch.loaded && empty("page", "No pages in this batch yet", advice)];
  }
  const all = commands();
  const [stage, aside] = PAIR_VIEWS[page.questions[0]?.kind] ?? [viewer, panel];
  return [
    banner(),
    reminder(),
    sequenceReminder(page),
    h(
      "div.desk",
      { drawn: () => pageDrawn(page) },
      strip(page),
      h("div.stage", null, stage(page), tools(page, all)),
      aside(page, all, ifSeen(choose)),
    ),
  ];
}
