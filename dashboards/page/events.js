// The stream of events. Only the rows in view exist, and they are repainted a few times a second at most.
import { byId, make, setText, typed } from "./dom.js";
import { sandboxOptions } from "./sandboxes.js";
import { store } from "./store.js";
import { badgeOf, basename, clock, count, gist, isKill, kindOf, pairs, plural } from "./words.js";

const PAINT_EVERY_MS = 200;

const list = byId("events");
const track = byId("events-track");
const search = typed("search", HTMLInputElement);
const filters = ["sandbox", "kind", "verdict"].map((name) => typed(`filter-${name}`, HTMLSelectElement));

/** @type {WeakMap<Line, string>} */
const haystacks = new WeakMap();
/** @type {ReturnType<typeof rowMake>[]} */
const rows = [];
/** @type {{recent: Line[], notable: Line[], lines: number} | undefined} What was there at the pause. */
let held;
/** @type {Line[]} Those that match, newest first. */
let matches = [];
/** @type {Line | undefined} */
let selected;
/** @type {Line | undefined} The row under the pointer when it went down, which may have moved on by the click. */
let pressed;
let paintedLines = -1;

/** @param {Line} line */
function haystackOf(line) {
  let text = haystacks.get(line);
  if (text === undefined) {
    text = [line.sandbox, line.op ?? line.type, ...gist(line), line.exe, line.rule, line.pid, pairs(line.labels)].join(" ");
    haystacks.set(line, (text = text.toLowerCase()));
  }
  return text;
}

/**
 * @param {Line} line
 * @param {string} verdict
 */
function hasVerdict(line, verdict) {
  if (verdict === "denied") return line.verdict !== undefined && line.verdict !== "allow";
  return verdict === "kill" ? isKill(line) : line.verdict === verdict;
}

function matchesFind() {
  const { recent, notable } = held ?? store;
  const [sandbox, kind, verdict] = filters.map(({ value }) => value);
  const words = search.value.toLowerCase().split(" ").filter(Boolean);
  const oldestSeq = recent.find(({ seq }) => seq)?.seq ?? 0;
  const older = notable.filter(({ seq }) => seq && seq < oldestSeq);

  matches = older.concat(recent).filter(
    (line) =>
      (!sandbox || line.sandbox_id === sandbox) &&
      (!kind || kindOf(line) === kind) &&
      (!verdict || hasVerdict(line, verdict)) &&
      (!words.length || words.every((word) => haystackOf(line).includes(word))),
  ).reverse();
}

/** @param {number} number */
function rowMake(number) {
  const cells = {
    time: make("span", "muted"),
    sandbox: make("span", "clip"),
    badge: make("span"),
    op: make("span", "clip"),
    main: make("span"),
    aside: make("span", "aside"),
    program: make("span", "muted clip"),
  };
  const { time, sandbox, badge, op, main, aside, program } = cells;
  const element = make("div", "event", time, sandbox, badge, op, make("span", "clip", main, aside), program);
  const row = { element, ...cells, line: /** @type {Line | undefined} */ (undefined) };

  element.id = `event-${number}`;
  element.role = "option";
  element.addEventListener("pointerdown", () => (pressed = row.line));
  track.append(element);
  return row;
}

/**
 * @param {ReturnType<typeof rowMake>} row
 * @param {Line} line
 */
function rowFill(row, line) {
  const [word, tone] = badgeOf(line);
  const [main, aside] = gist(line);

  row.line = line;
  setText(row.time, clock(line.time, true));
  setText(row.sandbox, line.sandbox ?? "");
  setText(row.badge, word);
  row.badge.className = `badge ${tone}`;
  setText(row.op, line.op ?? line.type);
  setText(row.main, main.slice(0, 400));
  row.main.className = line.type === "event" || line.type === "start" ? "mono" : "";
  setText(row.aside, aside);
  setText(row.program, line.pid ? `${basename(line.exe)} ${line.pid}` : "");
}

function rowHeight() {
  return parseFloat(getComputedStyle(list).getPropertyValue("--row"));
}

function rowsShow() {
  const height = rowHeight();
  const first = Math.floor(list.scrollTop / height);
  const wanted = Math.ceil(list.clientHeight / height) + 2;

  track.style.height = `${matches.length * height}px`;
  list.removeAttribute("aria-activedescendant");
  while (rows.length < wanted) rows.push(rowMake(rows.length));
  rows.forEach((row, i) => {
    const line = matches[first + i];

    row.element.hidden = !line;
    if (!line) return;
    if (line !== row.line) rowFill(row, line);
    row.element.style.top = `${(first + i) * height}px`;
    row.element.ariaSelected = `${line === selected}`;
    row.element.ariaPosInSet = `${first + i + 1}`;
    row.element.ariaSetSize = `${matches.length}`;
    if (line === selected) list.setAttribute("aria-activedescendant", row.element.id);
  });
}

function statusShow() {
  const waiting = held ? `Paused, with ${count(store.lines - held.lines)} newer. ` : "";
  setText(byId("events-status"), `${waiting}${plural(matches.length, "line")}. Open a denial to see its rule.`);
  paintedLines = store.lines;
}

function eventsShow() {
  const [title, hint] = store.lines
    ? ["No event matches", "Try fewer words or filters."]
    : ["No events yet", "What each agent reads, runs and reaches shows here as it happens."];

  matchesFind();
  rowsShow();
  statusShow();
  byId("events-empty").replaceChildren(...(matches.length ? [] : [make("strong", "", title), make("span", "", hint)]));
}

/** @param {boolean} paused */
function pauseSet(paused) {
  if (paused === Boolean(held)) return;
  held = paused ? { recent: [...store.recent], notable: [...store.notable], lines: store.lines } : undefined;
  setText(byId("pause"), paused ? "Resume" : "Pause");
  byId("pause").classList.toggle("solid", paused);
  if (paused) {
    statusShow();
  } else {
    selected = undefined;
    list.scrollTop = 0;
    eventsShow();
  }
}

/** @param {number} index */
function select(index) {
  const height = rowHeight();
  const at = Math.max(Math.min(index, matches.length - 1), 0);

  pauseSet(true);
  selected = matches[at];
  list.scrollTop = Math.max(Math.min(list.scrollTop, at * height), (at + 1) * height - list.clientHeight);
  rowsShow();
}

/**
 * @param {KeyboardEvent} event
 * @param {(line: Line) => void} open
 */
function onListKey(event, open) {
  const at = selected ? matches.indexOf(selected) : -1;
  const page = Math.floor(list.clientHeight / rowHeight());
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: Infinity }[event.key];

  if (to !== undefined) select(to);
  else if (event.key === "Enter" && matches.length) open(selected ?? matches[0]);
  else return;
  event.preventDefault();
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const typing = event.target instanceof Element && event.target.closest("input, select, dialog");

  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") search.focus();
  else if (event.key === "p") pauseSet(!held);
  else return;
  event.preventDefault();
}

/** @param {(line: Line) => void} open */
export function eventsStart(open) {
  for (const control of [search, ...filters])
    control.addEventListener("input", () => {
      list.scrollTop = 0;
      eventsShow();
    });
  byId("pause").addEventListener("click", () => pauseSet(!held));
  list.addEventListener("scroll", () => {
    if (list.scrollTop > 0) pauseSet(true);
    rowsShow();
  });
  list.addEventListener("click", () => {
    if (pressed) open(pressed);
    pressed = undefined;
  });
  list.addEventListener("keydown", (event) => onListKey(event, open));
  document.addEventListener("keydown", onShortcut);
  addEventListener("resize", rowsShow);
  setInterval(() => {
    if (paintedLines === store.lines || document.hidden) return;
    if (held) statusShow();
    else eventsShow();
  }, PAINT_EVERY_MS);
}

/** A menu that is open must not change under the pointer. */
export function filtersShow() {
  if (document.activeElement !== filters[0]) sandboxOptions(filters[0]);
}
