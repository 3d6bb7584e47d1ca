// All that the page knows, within fixed bounds. Taking in a line touches no element, so a flood stays cheap.
import { isKill, kindOf } from "./words.js";

const RECENT_KEPT = 20000;
const NOTABLE_KEPT = 5000;
const STORY_KEPT = 40;
const PROCESSES_KEPT = 300;
const TARGETS_KEPT = 1000;
const FINISHED_KEPT = 100;
const CHART_S = 3660;

/**
 * @typedef {{ppid: number, programs: string[]}} Process
 * @typedef {{count: number, last: Line}} Tally
 * @typedef {{deny: number, audit: number, quiet: number, kill: number}} Second
 * @typedef {Listing & {
 *   cpus?: number, story: Line[], processes: Map<number, Process>, start?: Line, cause?: Line, end?: Line,
 *   kill?: Line,
 * }} Sandbox `cause` is what killed it, and `kill` the first line that told of that.
 */

export const store = {
  host: "",
  root: false,
  /** Whether the daemon has been heard from yet. */
  known: false,
  /** The host's clock, which the viewer's may not match. */
  nowMs: Date.now(),
  sinceMs: 0,
  lastSeq: 0,
  /** @type {Map<string, Sandbox>} */
  sandboxes: new Map(),
  /** @type {Line[]} Oldest first, like the next. */
  recent: [],
  /** @type {Line[]} Denials and notes, which a flood of allowed events does not push out. */
  notable: [],
  /** @type {Map<number, Second>} */
  seconds: new Map(),
  /** @type {Map<string, Tally>} */
  files: new Map(),
  /** @type {Map<string, Tally>} */
  hosts: new Map(),
  lines: 0,
  events: 0,
  rate: 0,
  denials: 0,
  kills: 0,
  lost: 0,
  skipped: 0,
  /** @type {number | undefined} */
  lastKillUs: undefined,
};

/** @type {{events: number, timeMs: number} | undefined} Unset until the history has been read. */
let rateMark;

/** @param {Sandbox} sandbox */
export function isActive(sandbox) {
  return ["running", "frozen", "waiting"].includes(sandbox.state);
}

/**
 * Trims in batches, which costs far less than a shift for each line.
 * @param {Line[]} lines
 * @param {Line} line
 * @param {number} kept
 */
function append(lines, line, kept) {
  if (lines.push(line) > kept * 1.25) lines.splice(0, lines.length - kept);
}

/**
 * @param {string} id
 * @param {string} name
 * @param {string} started
 */
function sandboxFor(id, name, started) {
  let sandbox = store.sandboxes.get(id);
  if (!sandbox) {
    sandbox = {
      id, name, started, state: "running", policy: "", mode: "", labels: {}, sensitive: [], denials: 0, usage: {},
      story: [], processes: new Map(),
    };
    store.sandboxes.set(id, sandbox);
  }
  return sandbox;
}

/** @param {Line} line */
function secondOf(line) {
  const key = Math.floor(Date.parse(line.time) / 1000);
  let second = store.seconds.get(key);
  if (!second) store.seconds.set(key, (second = { deny: 0, audit: 0, quiet: 0, kill: 0 }));
  return second;
}

/**
 * @param {Map<string, Tally>} tallies
 * @param {number} most
 */
export function leaders(tallies, most) {
  return [...tallies].sort((a, b) => b[1].count - a[1].count).slice(0, most);
}

/**
 * @param {Map<string, Tally>} tallies
 * @param {string} key
 * @param {Line} event
 */
function tally(tallies, key, event) {
  if (tallies.size >= 2 * TARGETS_KEPT) {
    const kept = leaders(tallies, TARGETS_KEPT);
    tallies.clear();
    for (const [target, entry] of kept) tallies.set(target, entry);
  }
  tallies.set(key, { count: (tallies.get(key)?.count ?? 0) + (event.count ?? 1), last: event });
}

/** @param {Line} event */
function denialTake(event) {
  const target = event.target ?? "";
  const kind = kindOf(event);

  secondOf(event)[event.quiet ? "quiet" : event.verdict === "audit" ? "audit" : "deny"] += event.count ?? 1;
  if (event.quiet) return;
  store.denials += event.count ?? 1;
  if (target.startsWith("/")) tally(store.files, target, event);
  else if (kind === "request") tally(store.hosts, event.host ?? event.api ?? target, event);
  else if (kind === "network" && event.op !== "socket") tally(store.hosts, event.host ?? target, event);
}

/**
 * Keeps the processes last heard from, and with each its forebears.
 * @param {Map<number, Process>} processes
 * @param {Line} event
 */
function processTake(processes, event) {
  if (!event.pid) return;

  const ppid = event.ppid ?? 0;
  let process = processes.get(event.pid);
  // An orphan's new parent is a stranger. A known one means that the number has been used again.
  if (!process || (process.ppid !== ppid && processes.has(ppid))) {
    processes.delete(event.pid);
    processes.set(event.pid, (process = { ppid, programs: [] }));
  }
  const program = event.op === "exec" && ["allow", "audit"].includes(event.verdict ?? "") ? event.target : event.exe;
  if (program && !process.programs.includes(program) && process.programs.push(program) > 4) process.programs.shift();

  if (processes.size <= 2 * PROCESSES_KEPT) return;
  const kept = new Set([...processes.keys()].slice(-PROCESSES_KEPT / 2));
  for (const pid of kept) if (kept.size < 1.5 * PROCESSES_KEPT) kept.add(processes.get(pid)?.ppid ?? 0);
  for (const pid of processes.keys()) if (!kept.has(pid)) processes.delete(pid);
}

/**
 * @param {Sandbox} sandbox
 * @param {Line} line
 */
function noteTake(sandbox, line) {
  if (line.type === "start") Object.assign(sandbox, { start: line, started: line.time, command: line.command, user: line.user });
  if (line.policy)
    Object.assign(sandbox, { policy: line.policy.source ?? "", mode: line.policy.mode ?? "", limits: line.policy.resources });
  if (line.labels) sandbox.labels = line.labels;
  if (line.type !== "end") return;

  const { denials = 0, sensitive = [], usage = {} } = line;
  Object.assign(sandbox, { end: line, state: line.killed ? "killed" : "ended", denials, sensitive, usage });
  store.lastKillUs = line.kill_us ?? store.lastKillUs;
}

/** @param {Line} line */
function storyTake(line) {
  if (!line.sandbox_id) return;

  const sandbox = sandboxFor(line.sandbox_id, line.sandbox ?? "", line.time);
  // Refusals that follow a kill must not push out what led to it.
  if (!sandbox.kill || line.type !== "event" || line.verdict === "kill") append(sandbox.story, line, STORY_KEPT);
  if (line.type === "event") processTake(sandbox.processes, line);
  else noteTake(sandbox, line);

  if (!isKill(line)) return;
  if (line.type !== "end") sandbox.cause ??= line;
  if (sandbox.kill) return;
  sandbox.kill = line;
  sandbox.state = "killed";
  secondOf(line).kill++;
  store.kills++;
}

/** @param {Line} line */
function recordTake(line) {
  store.lastSeq = line.seq ?? store.lastSeq;
  if (line.type === "checkpoint" || line.type === "segment") return;

  store.lines++;
  append(store.recent, line, RECENT_KEPT);
  if (line.verdict !== "allow") append(store.notable, line, NOTABLE_KEPT);
  if (line.type === "event") store.events += line.count ?? 1;
  if (line.type === "lost") store.lost += line.count ?? 0;
  if (line.verdict && line.verdict !== "allow") denialTake(line);
  storyTake(line);
}

/** @param {number} count */
function skipTake(count) {
  store.skipped += count;
  recordTake({ type: "skipped", time: new Date(store.nowMs).toISOString(), count });
}

/** @param {Listing} listing */
function listingTake(listing) {
  const sandbox = sandboxFor(listing.id, listing.name, listing.started);
  if (sandbox.end) return;

  const elapsedMs = (listing.usage.duration_ms ?? 0) - (sandbox.usage.duration_ms ?? 0);
  const usedMs = (listing.usage.cpu_ms ?? 0) - (sandbox.usage.cpu_ms ?? 0);
  if (elapsedMs >= 500) sandbox.cpus = usedMs / elapsedMs;
  Object.assign(sandbox, listing);
}

/** Lets go of old seconds and of finished sandboxes, the killed ones last. */
function prune() {
  for (const key of store.seconds.keys()) if (key < store.nowMs / 1000 - CHART_S) store.seconds.delete(key);
  for (const state of ["ended", "killed"]) {
    const finished = [...store.sandboxes.values()].filter((sandbox) => sandbox.state === state);
    for (const { id } of finished.slice(0, -FINISHED_KEPT)) store.sandboxes.delete(id);
  }
}

/** @param {Line} line */
function sandboxesTake({ sandboxes = [], time }) {
  const listed = new Set(sandboxes.map(({ id }) => id));

  store.nowMs = Date.parse(time);
  store.known = true;
  sandboxes.forEach(listingTake);
  for (const sandbox of store.sandboxes.values())
    if (isActive(sandbox) && !listed.has(sandbox.id)) sandbox.state = "ended";
  prune();

  if (!rateMark || store.nowMs - rateMark.timeMs < 500) return;
  store.rate = ((store.events - rateMark.events) * 1000) / (store.nowMs - rateMark.timeMs);
  rateMark = { events: store.events, timeMs: store.nowMs };
}

/** @param {Line} line */
export function take(line) {
  if (line.seq !== undefined) {
    recordTake(line);
  } else if (line.type === "sandboxes") {
    sandboxesTake(line);
  } else if (line.type === "skipped") {
    skipTake(line.count ?? 0);
  } else if (line.type === "hello") {
    Object.assign(store, { host: line.host, root: line.root });
    rateMark = undefined;
  } else if (line.type === "live") {
    if (store.sinceMs && line.count) skipTake(line.count);
    store.sinceMs ||= Date.parse(line.time);
    rateMark = { events: store.events, timeMs: store.nowMs };
  }
}
