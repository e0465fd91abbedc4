// Moving paper: the source, and starting and stopping a run.

import { act, answersSaved, attempt, perform } from "../core/act.js";
import { call } from "../core/api.js";
import { refresh, scannerIsBusy, station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { SOURCES, spoilage } from "../core/words.js";
import { pageById, waits } from "../pages/batch.js";
import { expectPaper, followScanner } from "./current.js";

/** The source that the operator chose here since the last run. */
let chosen = null;
let lastUsed = null;
let pauseSeen = null;
let lastGood = null;
let starting = false;

export function sources() {
  const offered = Object.keys(station.device?.sources ?? {});
  const byHand = offered.includes("feeder") && !offered.includes("duplex") ? ["fronts", "backs"] : [];
  const pausedOn = station.status.batch?.state === "paused" && station.status.batch.source;
  return Object.keys(SOURCES).filter((one) => [...offered, ...byHand, pausedOn].includes(one));
}

/** The chosen source, else the one last used. Null while the scanner has not said what it has. */
export function source() {
  const { scanner, kind } = station.status;
  const usual = kind.unit === "document" ? ["duplex", "feeder"] : [];
  return [chosen, scanner.source, ...usual, ...sources()].find((one) => sources().includes(one)) ?? null;
}

/** The source for a sheet that goes `before` a page, or for the one side that is to `replace` it. */
export function sourceFor(place) {
  const unfit = ["fronts", "backs", ...(place === "replace" ? ["duplex"] : [])];
  if (!unfit.includes(source())) return source();
  return ["feeder", "flatbed"].find((one) => sources().includes(one)) ?? null;
}

export function chooseSource(name) {
  chosen = name;
}

/** While a batch is paused, the last page that came through whole. */
export function lastGoodPage() {
  return lastGood;
}

/**
 * A watcher: a paused batch goes on from the source that it stopped on, whoever began it. The operator's
 * own choice holds while the same sheet is owed, as between the two sides of a torn one.
 */
export async function followPause() {
  const { batch, scanner } = station.status;
  if (scanner.source !== lastUsed && batch?.state !== "paused") chosen = null;
  lastUsed = scanner.source;
  const pause = batch?.state === "paused" ? `${batch.id} ${batch.reload_sheet}` : null;
  if (pause && pause !== pauseSeen && batch.source) chosen = batch.source;
  pauseSeen = pause;
  lastGood = pause && batch.last_good && (await call("pages", { ids: [batch.last_good] })).pages[0];
}

/** What is wrong with the page on the glass, if it waits for that and another scan may cure it. */
export function spoilageOnGlass() {
  const page = pageById(station.status.scanner.page);
  if (!page || !waits(page)) return "";
  return spoilage(page);
}

export function isStarting() {
  return starting;
}

/** Start a run, unless the answer just given has begun a rescan: that would scan the same page again. */
export async function startRun(op, args) {
  if (starting) return;
  starting = true;
  expectPaper();
  await attempt(async () => {
    await answersSaved();
    if (scannerIsBusy(await call("status"))) return toast("The scanner is busy. Wait for “Next page”.");
    await perform(op, args);
    if (op === "scan" && !args.before && !args.replace) followScanner();
  });
  await refresh("request");
  starting = false;
  refresh("request");
}

export function paperCommands() {
  const { scanner, batch } = station.status;
  const running = station.online && scannerIsBusy();
  const all = sources();
  const commands = {
    scan: {
      key: "Space",
      label: batch?.state === "paused" && source() !== "flatbed" ? "Resume" : "Scan",
      enabled: scanner.state !== "none",
      run: () => startRun("scan", { source: source() }),
    },
    source: {
      key: "F",
      label: "Next source: glass or feeder",
      enabled: all.length > 1,
      run: () => chooseSource(all[(all.indexOf(source()) + 1) % all.length]),
    },
    rescan: {
      key: "Shift+G",
      label: "Rescan",
      enabled: scanner.rescan_due || (!scannerIsBusy() && Boolean(spoilageOnGlass())),
      run: () => act("rescan"),
    },
    endStack: {
      key: "Shift+E",
      label: "End the stack",
      enabled: batch?.state === "paused" && !scannerIsBusy(),
      run: () => act("end_stack"),
    },
    pause: { key: "P", label: "Pause", enabled: running, run: () => act("pause") },
    cancel: { key: "X", label: "Cancel the scan", enabled: running, run: () => act("cancel") },
  };
  for (const command of Object.values(commands)) command.hidden = station.status.kind.folder_only;
  return commands;
}
