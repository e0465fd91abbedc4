// What the learner proposes: a new class, a merge or a split.

import { attempt, change } from "../core/act.js";
import { call, Failure, listAll } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { Glance } from "../core/pace.js";
import { station } from "../core/station.js";
import { toast } from "../core/toasts.js";
import { count } from "../core/words.js";
import { pickClass } from "../pages/picker.js";
import { CLASS_ANSWERS } from "../pages/answers.js";
import { button } from "../ui/controls.js";
import { thumbnail } from "../ui/pictures.js";
import { applyMerge, merge } from "./dialogs.js";
import { applySplit, split } from "./split.js";

let found = { task: null, list: [] };
let wanted = null;
let fetching = false;
const setAside = new Set();
/** The pages that the operator has clicked out of a suggested class. */
const leftOut = new Set();
const glance = new Glance();

function identity({ kind, classes, groups }) {
  return JSON.stringify([kind, classes, kind === "new-class" && groups]);
}

function suggestions(task) {
  return found.task === task ? found.list.filter((one) => !setAside.has(identity(one))) : [];
}

/** They can take the daemon seconds, so nothing waits for this. */
export async function fetchSuggestions(task) {
  wanted = task;
  if (fetching) return;
  fetching = true;
  try {
    while (wanted) {
      const task = wanted;
      wanted = null;
      found = { task, list: await Promise.all((await call("suggestions", { task })).map(withPages)) };
      redraw();
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!error.unanswered) toast(error.message, "bad");
  } finally {
    fetching = false;
  }
}

async function withPages(suggestion) {
  const fetchSome = (ids) => listAll("pages", { ids });
  return { ...suggestion, pages: await Promise.all(suggestion.groups.map(fetchSome)) };
}

/** A stand-in, for the operator to rename. */
function freeNames(task, stem, how) {
  const taken = new Set(
    station.classes.filter((one) => one.task === task).map(({ name }) => name.toLowerCase()),
  );
  const names = [];
  for (let number = 1; names.length < how; number++) {
    const name = `${stem.slice(0, 90)} ${number}`;
    if (!taken.has(name.toLowerCase())) names.push(name);
  }
  return names;
}

function teach(task, pages, left_out, label, newClass) {
  return change("answer", { pages, answer: CLASS_ANSWERS[task], label, left_out, ...newClass });
}

function describe(task, { kind, classes, groups }) {
  const [name] = classes;
  if (kind === "merge") {
    return {
      title: `Merge ${classes.join(" and ")}?`,
      why: "The station keeps taking one for the other, as on these pages.",
      apply: () => applyMerge(task, classes, name),
      adjust: () => merge(task, classes),
    };
  }
  if (kind === "split") {
    return {
      title: `Split ${name}?`,
      why: `Its examples fall into two groups, of ${groups.map((group) => group.length).join(" and ")} pages.`,
      apply: () => applySplit(task, name, freeNames(task, name, groups.length), groups),
      adjust: () => split(task, name, groups),
    };
  }
  const examples = groups[0].filter((id) => !leftOut.has(id));
  const left_out = task === "content" ? groups[0].filter((id) => leftOut.has(id)) : [];
  const [standIn] = freeNames(task, "new class", 1);
  return {
    title: "A new class?",
    why: `${count(groups[0].length, "page")} look like one another, and like none of the classes. Click one to leave it out.`,
    apply: () =>
      change("add_class", {
        task,
        name: standIn,
        examples,
        left_out,
      }),
    adjust: () => pickClass("Name the class", task, (...picked) => teach(task, examples, left_out, ...picked)),
  };
}

/** They are about the first suggestion, which is the one on show. */
export function suggestionCommands(task) {
  const [first] = suggestions(task);
  if (!first) return {};
  const { apply, adjust } = describe(task, first);
  async function applyOnce() {
    if (!glance.saw(identity(first)))
      return toast("Not taken: this suggestion has only just come.", "warn", "key");
    found.list = found.list.filter((one) => one !== first);
    await attempt(apply);
    fetchSuggestions(task);
  }
  return {
    setAside: { key: "X", label: "Not now", run: () => setAside.add(identity(first)) },
    adjust: { key: "J", label: "Adjust…", run: adjust },
    apply: { key: "A", label: "Apply", run: applyOnce },
  };
}

function tiles(kind, pages) {
  const choice = ({ id }) => ({
    "aria-pressed": !leftOut.has(id),
    onclick: () => leftOut.delete(id) || leftOut.add(id),
  });
  const tile = (page) =>
    h(
      kind === "new-class" ? "button.thumb" : "div.thumb",
      { key: page.id, title: page.name, ...(kind === "new-class" && choice(page)) },
      thumbnail(page, { loading: "lazy" }),
    );
  return h("div.thumbs", null, pages.map(tile));
}

export function suggestionCard(task) {
  const [first, ...others] = suggestions(task);
  if (!first) return null;
  const { title, why } = describe(task, first);
  const commands = suggestionCommands(task);
  const more = others.length > 0 && ` ${count(others.length, "more suggestion")} after this.`;
  return h(
    "section.suggestion",
    { "aria-label": "Suggestion", drawn: () => glance.shows(identity(first)) },
    h(
      "div.heading",
      null,
      h("div", null, h("h2.name", null, title), h("small", null, why, more)),
      h("div.spacer"),
      button(commands.setAside, "quiet"),
      button(commands.adjust),
      button(commands.apply, "primary"),
    ),
    h(
      "div.groups",
      null,
      first.pages.map((pages) => tiles(first.kind, pages)),
    ),
  );
}
