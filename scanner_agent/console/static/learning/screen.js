// @ts-check
// The Learning screen: how well the station does, and the settings of its learning.

import { act } from "../core/act.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh, station } from "../core/station.js";
import { count } from "../core/words.js";
import { card, figureCards, placeholder } from "../ui/cards.js";
import { segments } from "../ui/controls.js";
import { showsDetails } from "../ui/details.js";
import { cascade, confusionMatrix, sharePlot } from "./plots.js";
import { pending, setMode, settingsCard } from "./settings.js";

export const title = "Learning";
export const key = "L";

/** The detail view can plot the verdicts on sharpness in place of those on classes. */
let plotsQuality = false;
/** @type {Record<string, Wire.History>} */
const histories = {};

function task() {
  return showsDetails() && plotsQuality ? "quality" : "content";
}

/** @param {import("../core/station.js").Changes} changes */
export async function update(changes) {
  if (!changes.has("screen", "page", "learning", "classes")) return;
  for (const one of new Set(["content", task()])) histories[one] = await call("history", { task: one });
}

/** @param {string} name */
function chooseTask(name) {
  plotsQuality = name === "quality";
  refresh("screen");
}

export function commands() {
  const online = station.status.settings.learn_every === 1;
  return {
    learn: { key: "N", label: "Learn now", enabled: pending() > 0, run: () => act("learn") },
    mode: { key: "M", label: "Online or batch mode", run: () => setMode(online ? "batch" : "online") },
    task: {
      key: "V",
      label: "Plot content or quality",
      enabled: showsDetails(),
      run: () => chooseTask(plotsQuality ? "content" : "quality"),
    },
  };
}

function plots() {
  const { periods, confusion } = histories[task()] ?? { periods: [], confusion: {} };
  const { unit } = station.status.kind;
  const answered = periods.reduce((sum, period) => sum + period.checked, 0);
  const agreed = periods.reduce((sum, period) => sum + period.right, 0);
  return [
    card(
      "Accepted alone over time",
      null,
      periods.length
        ? sharePlot("Accepted alone", periods, unit, ({ accepted, pages }) => [accepted, pages])
        : placeholder(`It asks about every ${unit} at first, and about fewer as it learns.`),
    ),
    card(
      "Accuracy",
      answered ? `you agreed with ${agreed} of ${count(answered, "verdict")}` : null,
      answered
        ? sharePlot("Accuracy", periods, unit, ({ right, checked }) => [right, checked])
        : placeholder("Once it proposes classes, your answers show how often it is right."),
    ),
    card(
      "Confusion",
      "rows: your answer · columns: its verdict",
      answered ? confusionMatrix(confusion, unit) : placeholder("Classes that it mixes up show here."),
    ),
  ];
}

function taskChooser() {
  const { content, quality } = station.status.learning;
  const tasks = [
    ["content", "Content"],
    ["quality", "Quality"],
  ];
  return h(
    "div.heading",
    null,
    segments("Task", tasks, task(), chooseTask),
    h(
      "small",
      null,
      `It has ${count(content.examples, "example")} of content, and ${quality.examples} of quality.`,
    ),
  );
}

export function view() {
  const details = showsDetails();
  return h(
    "div.learning",
    null,
    settingsCard(commands().learn),
    h(
      "div.reports",
      null,
      figureCards(station.status.figures),
      details && taskChooser(),
      h(
        "div.plots",
        null,
        plots(),
        details && card("Where the cascade stops", "cheapest stage first", cascade(station.status.cascade)),
      ),
    ),
  );
}
