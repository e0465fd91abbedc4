// The Classes screen: each class with its examples and its protocol, and the learner's suggestions.

import { attempt, change } from "../core/act.js";
import { h } from "../core/dom.js";
import { activeClasses, refresh, station } from "../core/station.js";
import { settings } from "../core/words.js";
import { pickClass, protocolOptions } from "../pages/picker.js";
import { undoCommand } from "../pages/undo.js";
import { button, chip, empty, kbd, segments, select } from "../ui/controls.js";
import { showsDetails } from "../ui/details.js";
import { forget, merge, rename } from "./dialogs.js";
import { exampleCount, exampleList, fetchExamples } from "./examples.js";
import { editProtocol } from "./protocol.js";
import { split } from "./split.js";
import { fetchSuggestions, suggestionCard, suggestionCommands } from "./suggestions.js";

export const title = "Classes";
export const key = "C";

let task = "content";
/** A class that was asked for by name, and becomes the chosen one when the snapshot has it. */
let awaited = null;
let chosenId = null;
let rowInSight = null;

function listed() {
  return [
    ...activeClasses(task),
    ...station.classes.filter((one) => one.task === task && one.state !== "active"),
  ];
}

function chosen() {
  return listed().find(({ id }) => id === chosenId) ?? listed()[0];
}

function choose({ id }) {
  chosenId = id;
  refresh("class");
}

function chooseTask(name) {
  task = name;
  refresh("screen");
}

export async function update(changes) {
  const arrived = listed().find(({ name }) => name === awaited);
  if (arrived) [chosenId, awaited] = [arrived.id, null];
  if (changes.has("screen", "classes", "learning", "page")) fetchSuggestions(task);
  const one = chosen();
  if (one && changes.has("screen", "class", "classes", "learning")) await fetchExamples(one);
}

function add() {
  pickClass("Add or find a class", task, async (name, newClass) => {
    if (newClass) await change("add_class", { task, name, ...newClass });
    awaited = name;
    refresh("class");
  });
}

export function commands() {
  const one = chosen();
  const active = one?.state === "active";
  const step = (key, label, by) => {
    const to = listed()[listed().indexOf(one) + by];
    return { key, label, enabled: Boolean(to), run: () => choose(to) };
  };
  const digits = listed()
    .filter(({ digit }) => digit !== null)
    .map((other) => [other.digit, { key: `${other.digit}`, hidden: true, run: () => choose(other) }]);
  return {
    ...Object.fromEntries(digits),
    ...suggestionCommands(task),
    up: step("↑", "Previous class", -1),
    down: step("↓", "Next class", 1),
    task: {
      key: "V",
      label: "Content or quality",
      run: () => chooseTask(task === "content" ? "quality" : "content"),
    },
    add: { key: "N", label: "Add a class…", run: add },
    rename: { key: "R", label: "Rename", enabled: Boolean(one), run: () => rename(one) },
    merge: {
      key: "M",
      label: "Merge",
      enabled: active && activeClasses(task).length > 1,
      run: () => merge(task, [one.name]),
    },
    split: { key: "T", label: "Split", enabled: active, run: () => split(task, one.name) },
    forget: { key: "F", label: "Forget", enabled: active, run: () => forget(one) },
    toggle: {
      key: "D",
      label: active ? "Deactivate" : "Reactivate",
      enabled: Boolean(one),
      run() {
        chosenId = one.id;
        const op = active ? "deactivate_class" : "reactivate_class";
        return attempt(() => change(op, { task, name: one.name }));
      },
    },
    undo: undoCommand(),
    protocol: {
      key: "P",
      label: "Edit the protocol",
      enabled: active && task === "content",
      run: () => editProtocol(one),
    },
  };
}

function stateWords(one) {
  return one.state === "merged" ? `merged into ${one.merged_into}` : one.state;
}

function row(one) {
  const current = one === chosen();
  const protocol = station.status.kind.uses_protocols && station.protocols[one.protocol];
  const detail = one.state === "active" ? protocol && settings(protocol) : stateWords(one);
  return h(
    "button.class-row",
    {
      key: one.id,
      class: one.state !== "active" && "retired",
      "aria-current": current,
      tabindex: -1,
      onclick: () => choose(one),
    },
    kbd(one.digit ?? "·"),
    h("span.name", null, h("strong", null, one.name), detail && h("small", null, detail)),
    h(
      "small",
      { title: exampleCount(one) },
      one.forgotten > 0 && `${one.examples - one.forgotten} of `,
      one.examples.toLocaleString("en"),
    ),
  );
}

function protocolRow(one, all) {
  const assign = (protocol) => attempt(() => change("assign_protocol", { name: one.name, protocol }));
  return h(
    "div.heading",
    null,
    h("label.inline", null, station.status.kind.folder_only ? "Its files need" : "Scan with", select(protocolOptions(), one.protocol, assign)),
    button(all.protocol, "quiet"),
  );
}

function detail(one, all) {
  const actions = one.state === "active" ? [all.rename, all.merge, all.split, all.forget] : [all.rename];
  return h(
    "section.class-detail.card",
    { "aria-label": "Class" },
    h(
      "div.heading",
      null,
      h("h1.name", null, one.name),
      one.state !== "active" && chip(stateWords(one)),
      h("div.spacer"),
      [...actions, all.toggle, all.undo].map((command) => button(command, "small")),
    ),
    all.protocol.enabled && (station.status.kind.uses_protocols || showsDetails()) && protocolRow(one, all),
    exampleList(one),
  );
}

function keepInSight(list) {
  const current = list.querySelector("[aria-current=true]");
  if (current !== rowInSight) current?.scrollIntoView({ block: "nearest" });
  rowInSight = current;
}

export function view() {
  const all = commands();
  const one = chosen();
  const advice =
    "A class is a kind of page, such as invoice or letter. Add one here, or name it when its first page is scanned.";
  const tasks = [
    ["content", "Content"],
    ["quality", "Quality"],
  ];
  return h(
    "div.classes",
    null,
    h(
      "aside.card",
      null,
      segments("Task", tasks, task, chooseTask),
      h("div.class-list", { role: "group", "aria-label": "Classes", drawn: keepInSight }, listed().map(row)),
      button(all.add),
    ),
    h(
      "div.class-main",
      null,
      suggestionCard(task),
      one ? detail(one, all) : empty("tag", "No classes yet", advice, button(all.add, "primary")),
    ),
  );
}
