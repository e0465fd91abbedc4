// Splitting a class in two by sorting the thumbnails of its examples.

import { attempt, change } from "../core/act.js";
import { listAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { keyName } from "../core/keys.js";
import { count } from "../core/words.js";
import { button, field, input, kbd } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { thumbnail } from "../ui/pictures.js";

const PILES = [0, 1];

/** `groups` holds the ids of the pages that go to each of `into`. */
export function applySplit(task, name, into, groups) {
  const sorted = Object.fromEntries(into.map((part, pile) => [part, groups[pile]]));
  return change("split_class", {
    task,
    name,
    into,
    sorted,
  });
}

/** `groups` are sorted already, as by a suggestion. */
export function split(task, name, groups = [[], []]) {
  return attempt(async () => {
    const pages = await listAll("pages", { task, examples: name, reverse: true });
    openSorter(task, name, pages, new Map(PILES.flatMap((pile) => groups[pile].map((id) => [id, pile]))));
  });
}

function openSorter(task, name, pages, piles) {
  const names = ["", ""];
  const pile = (number) => [...piles.keys()].filter((id) => piles.get(id) === number);
  let cursor = 0;

  function onkeydown(event) {
    const tiles = [...event.currentTarget.children];
    const across = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
    const key = keyName(event);
    const step = { 1: 1, 2: 1, 0: 1, "←": -1, "→": 1, "↑": -across, "↓": across }[key];
    if (!step) return;
    event.preventDefault();
    if (/\d/.test(key)) piles.set(pages[cursor].id, PILES[key - 1]);
    cursor = Math.max(0, Math.min(cursor + step, pages.length - 1));
    tiles[cursor].scrollIntoView({ block: "nearest" });
  }

  function tile(page, index) {
    const number = piles.get(page.id);
    function onclick() {
      piles.set(page.id, PILES[(number ?? -1) + 1]);
      cursor = index;
    }
    return h(
      "div.thumb",
      { key: page.id, title: page.name, class: index === cursor && "cursor", "data-pile": number, onclick },
      thumbnail(page, { loading: "lazy" }),
      number !== undefined && h("span.pile.name", null, names[number] || number + 1),
    );
  }

  const nameField = (number) =>
    h(
      "div",
      { "data-pile": number },
      field(
        `Class ${number + 1}`,
        input(names, number, { required: true }),
        count(pile(number).length, "example"),
      ),
    );
  const unsorted = () => pages.filter(({ id }) => piles.get(id) === undefined);
  const restTo = (number) => ({
    label: `The rest to ${names[number] || `class ${number + 1}`}`,
    run: () => unsorted().forEach(({ id }) => piles.set(id, number)),
  });
  const leftOver = () =>
    unsorted().length > 0 &&
    h(
      "div.heading.note.warn",
      null,
      h(
        "span.spacer",
        null,
        `${unsorted().length} of ${count(pages.length, "example")} unsorted. Those are kept, but teach neither class.`,
      ),
      PILES.map((number) => button(restTo(number), "small")),
    );
  const advice = ["Sort with ", kbd(1), " and ", kbd(2), ", skip with ", kbd(0), ", or click."];
  openDialog({
    title: `Split ${name}`,
    wide: true,
    body: () => [
      h("div.pair", null, PILES.map(nameField)),
      pages.length > 0 && [
        h("small", null, advice),
        h(
          "div.thumbs.sorter",
          { tabindex: 0, role: "group", "aria-label": "Examples to sort", "data-typed": "", onkeydown },
          pages.map(tile),
        ),
        leftOver(),
      ],
    ],
    confirm: "Split",
    submit: () => applySplit(task, name, names, PILES.map(pile)),
  });
}
