// Guards for an operator who works fast, with eyes on the paper: a key or click that comes twice in
// quick succession acts once, and an answer goes only to what has been on the screen for a moment.

/** The two halves of a double tap lie 100 to 250 ms apart. */
const DOUBLE_MS = 350;
/** A hand moves this far, in pixels, within a double click. */
const DOUBLE_REACH = 8;
/** Nobody recognises a page and chooses a key in less time than this. */
const GLANCE_MS = 400;

/** These only move a cursor or the focus, or modify another key. */
const FREE_KEYS = /^(Arrow|Page|Home|End|Tab|Shift|Control|Alt|Meta|F\d)/;

/** When the latest key or click was made. A busy browser may hand it over much later. */
let pressedAt = 0;
let lastKey = null;
let lastClick = null;

/** Times how long something has been on the screen. */
export class Glance {
  #subject = null;
  #since = Infinity;
  #needs;

  constructor(milliseconds = GLANCE_MS) {
    this.#needs = milliseconds;
  }

  /** Call it whenever the subject is drawn. */
  shows(subject) {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.#since = performance.now();
  }

  /** Whether the subject had been there long enough when the latest key or click was made. */
  saw(subject) {
    return subject === this.#subject && pressedAt >= this.#since + this.#needs;
  }
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** Text may hold the same letter twice. An element with `data-typed` takes its keys as text too. */
function isTyping({ key, target }) {
  return key !== "Enter" && target.matches("input:not([type=checkbox]), dialog select, [data-typed]");
}

function onkeydown(event) {
  pressedAt = event.timeStamp;
  if (FREE_KEYS.test(event.key) || isTyping(event)) {
    lastKey = null;
    return;
  }
  const key = `${event.key} ${event.shiftKey} ${event.ctrlKey}`;
  if (event.repeat || (key === lastKey?.key && pressedAt < lastKey.time + DOUBLE_MS)) return ignore(event);
  lastKey = { key, time: pressedAt };
}

/** It goes by the place as well as the button, since the first click may put another button there. */
function onclick(event) {
  const { timeStamp: time, clientX: x, clientY: y, detail: byPointer } = event;
  pressedAt = time;
  const control = event.target.closest("button, [role=option], .thumb");
  const near = lastClick && byPointer && Math.hypot(x - lastClick.x, y - lastClick.y) <= DOUBLE_REACH;
  const again = control && (near || control === lastClick?.control) && time < lastClick.time + DOUBLE_MS;
  if (again) return ignore(event);
  lastClick = { time, x, y, control };
}

export function ignoreDoubles() {
  window.addEventListener("keydown", onkeydown, true);
  window.addEventListener("click", onclick, true);
  window.addEventListener("input", () => (lastKey = null), true);
}
