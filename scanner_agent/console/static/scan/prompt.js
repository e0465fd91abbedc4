// What the operator should do with the paper now, readable from across the desk.

import { h } from "../core/dom.js";
import { unsent } from "../core/outbox.js";
import { scannerIsBusy, station } from "../core/station.js";
import { count, FAULTS, settings, sheetInText, SOURCES, spoilage } from "../core/words.js";
import { needsClass } from "../pages/answers.js";
import { pageById } from "../pages/batch.js";
import { openInBatch } from "../pages/example.js";
import { button, icon, kbd, select } from "../ui/controls.js";
import { thumbnail } from "../ui/pictures.js";
import { currentPage } from "./current.js";
import { chooseSource, lastGoodPage, paperCommands, source, sources, spoilageOnGlass } from "./paper.js";

const ICONS = { good: "next", busy: "scan", warn: "hold", bad: "alert", idle: "hold" };
const LEAVE = "Leave the page on the glass";

const LOAD = {
  flatbed: "Lay a page on the glass",
  fronts: "Load the stack with its fronts to the scanner",
  backs: "Turn the whole stack over, load it",
};

/** The last page that the operator was told to take off the glass. An undo may make it wait again. */
let released = null;

function glassAdvice() {
  return station.status.scanner.page === released ? "Lay the last page on the glass again, if it is off" : LEAVE;
}

/** What to do about the page on the glass. A key goes to the page on show, which may be another. */
function holdAdvice(page, named) {
  if (!page || page !== currentPage()) return `Go to ${named} first: its class may call for a better scan.`;
  if (spoilageOnGlass()) {
    return `The scan of ${named} is ${spoilageOnGlass()}. Put that right and rescan, or press K to keep it.`;
  }
  const answer = needsClass(page) ? "Give a class to" : "Accept or correct";
  return `${answer} ${named} first: its class may call for a better scan.`;
}

/** {tone, title, detail}, and `progress` while an image is coming. */
export function prompt() {
  const { scanner, batch, kind } = station.status;
  const page = pageById(scanner.page);
  const named = page ? sheetInText(page) : scanner.page_name;
  const say = (tone, title, detail, progress) => ({ tone, title, detail, progress });

  if (!station.online) return say("idle", "Not connected", kind.folder_only ? "" : "Leave the paper where it is.");
  if (scanner.state === "scanning") {
    const fed = batch?.state === "scanning" && `${count(batch.sheets, "sheet")} in the batch so far.`;
    return say("busy", "Scanning…", fed || "Leave the paper where it is.", scanner.progress);
  }
  if (scanner.state === "judging") return say("warn", LEAVE, `Looking at ${named}…`);
  if (scanner.state === "rescanning") {
    const protocol = station.protocols[scanner.rescan_protocol];
    const better = protocol && page && !spoilage(page) && `Rescanning ${named} at ${settings(protocol)}…`;
    return say("warn", LEAVE, better || `Scanning ${named} again…`, scanner.progress);
  }
  if (scanner.state === "hold") return say("warn", glassAdvice(), holdAdvice(page, named));
  const fault = scanner.state === "fault" && (FAULTS[scanner.fault] ?? "The scanner failed");
  if (scanner.rescan_due) {
    return say(
      "warn",
      glassAdvice(),
      `${fault ? `${scanner.message} ` : ""}The rescan of ${named} is not done. Shift+G scans it again.`,
    );
  }
  if (batch?.state === "paused") {
    const place = batch.reload_place ? `${batch.reload_place} of this stack` : batch.reload_sheet;
    const reload = place ? `: reload from sheet ${place}` : "";
    return say(fault ? "bad" : "warn", `${fault || "Paused"}${reload}`, batch.note);
  }
  if (fault) return say("bad", fault, scanner.message);
  if (scanner.state === "none") {
    return scanner.folder
      ? say("good", "Watching a folder", `Each file saved in ${scanner.folder} appears here.`)
      : say("idle", "No scanner", "The daemon was started without a device.");
  }
  if (page && unsent().count) return say("warn", LEAVE, "Saving your answer…");
  released = scanner.page;
  const title = source() === "flatbed" ? "Next page" : "Next stack";
  return say(
    "good",
    batch?.pages ? title : "Ready",
    `${LOAD[source()] ?? "Load the feeder"} and press Space.`,
  );
}

/** The sheet to look for in the output tray. */
function lastGoodSheet() {
  const page = lastGoodPage();
  if (!page || scannerIsBusy()) return null;
  return h(
    "button.last-good",
    { title: page.name, onclick: () => openInBatch(page) },
    h("span.thumb", null, thumbnail(page, { alt: "Last good sheet" })),
    h("small", null, "Last good sheet"),
  );
}

export function banner() {
  const { tone, title, detail, progress } = prompt();
  const commands = paperCommands();
  const options = sources().map((name) => [name, SOURCES[name]]);
  const controls = scannerIsBusy()
    ? [station.status.batch?.state === "scanning" && button(commands.pause), button(commands.cancel)]
    : [
        options.length > 1 &&
          !commands.rescan.enabled &&
          h(
            "div.source",
            null,
            select(options, source(), chooseSource, { "aria-label": "Source" }),
            kbd("F"),
          ),
        commands.rescan.enabled && button(commands.rescan, "large primary"),
        commands.endStack.enabled && button(commands.endStack),
        commands.scan.enabled &&
          button(commands.scan, tone === "good" || tone === "bad" ? "large primary" : "large"),
      ];
  return h(
    "section.banner",
    { class: tone },
    lastGoodSheet() || icon(ICONS[tone]),
    h("div.banner-text", { role: "status" }, h("h1", null, title), h("p", null, detail)),
    station.online && h("div.banner-controls", null, controls),
    progress !== undefined &&
      h("div.progress", {
        role: "progressbar",
        "aria-valuenow": Math.round(progress * 100),
        style: { width: `${Math.max(2, progress * 100)}%` },
      }),
  );
}
