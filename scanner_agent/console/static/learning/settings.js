// When the station learns, and how much error it is allowed.

import { act } from "../core/act.js";
import { h } from "../core/dom.js";
import { station } from "../core/station.js";
import { count, moment, percent } from "../core/words.js";
import { button, field, segments, select } from "../ui/controls.js";
import { detailsCommand, showsDetails } from "../ui/details.js";

const USUAL_STEP = 10;

export function pending() {
  return Object.values(station.status.learning).reduce((sum, task) => sum + task.pending, 0);
}

export function setMode(mode) {
  const online = station.status.settings.learn_every === 1;
  if (online !== (mode === "online")) return act("configure", { learn_every: online ? USUAL_STEP : 1 });
}

/** A value that was set elsewhere, such as on the command line, joins the usual ones. */
function setting(name, usual, label, value = station.status.settings[name]) {
  const values = [...new Set([...usual, value])].sort((a, b) => a - b);
  function choose(chosen) {
    station.status.settings[name] = chosen;
    if (name === "audit_rate") station.status.settings.audit_rate_fixed = chosen !== null;
    return act("configure", { [name]: chosen });
  }
  return select(
    values.map((one) => [one, label(one)]),
    value,
    choose,
  );
}

function auditSetting(share) {
  const { audit_rate: rate, audit_rate_fixed: fixed } = station.status.settings;
  const automatic = fixed || !rate ? "Automatic" : `Automatic, now ${percent(rate, 1)}`;
  const label = (value) => (value ? share(value) : automatic);
  return setting("audit_rate", [null, 0.02, 0.05, 0.1, 0.2, 0.5, 1], label, fixed ? rate : null);
}

function progress() {
  const tasks = Object.values(station.status.learning);
  const last = Math.max(...tasks.map((task) => task.last_step ?? 0));
  if (tasks.some((task) => task.busy)) return "Learning…";
  if (pending()) return `${count(pending(), "answer")} not yet learnt.`;
  return last ? `Up to date. It last learnt at ${moment(last)}.` : "Nothing has been taught yet.";
}

/** When it learns. Outside the detail view, this shows only if it waits to be told. */
function modeSection(learnNow) {
  const online = station.status.settings.learn_every === 1;
  if (online && !showsDetails()) return null;
  const modes = [
    ["online", "Online"],
    ["batch", "Batch mode"],
  ];
  const every = (step) => (step ? `Every ${step} answers` : "Only when told");
  return [
    segments("Mode", modes, online ? "online" : "batch", setMode),
    online
      ? h("small", null, "It learns from each answer at once.")
      : field("Learn", setting("learn_every", [0, 5, USUAL_STEP, 25, 50, 100], every)),
    button(learnNow, learnNow.enabled && "primary"),
  ];
}

export function settingsCard(learnNow) {
  const { learning, scanner, kind } = station.status;
  const failures = Object.values(learning).filter((task) => task.last_failure);
  const share = (value) => percent(value, 2);
  return h(
    "aside.settings.card",
    { "aria-label": "Settings" },
    h("h2", null, "Deciding alone"),
    field(
      "Error allowed",
      setting("max_error", [0, 0.005, 0.01, 0.02, 0.05, 0.1], (value) =>
        value ? share(value) : "None: always ask",
      ),
      `Among the ${kind.unit}s that it accepts alone. With less, it asks more often.`,
    ),
    field("Spot checks", auditSetting(share), `Of those ${kind.unit}s, shown to you to measure the error.`),
    scanner.folder &&
      field(
        "Resolution of the folder's files",
        setting("folder_dpi", [null, 200, 300, 400, 600], (dpi) =>
          dpi ? `${dpi} dpi` : "As each file says",
        ),
      ),
    h("h2", null, "Learning"),
    modeSection(learnNow),
    h("small", { role: "status" }, progress()),
    failures.map((task) => h("p.note.bad", null, task.last_failure)),
    h("div.spacer"),
    button(detailsCommand()),
  );
}
