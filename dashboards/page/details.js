// The panel that explains an event, a sandbox or a kill.
import { byId, make, setText, typed } from "./dom.js";
import { store } from "./store.js";
import { badgeOf, clock, commandLine, count, ending, gist, isKill, pairs, size, span } from "./words.js";

/** @typedef {import("./store.js").Sandbox} Sandbox */

const TIMELINE_LINES = 20;
const SIBLINGS_SHOWN = 8;
const TITLES = { allow: "Allowed", deny: "Denied", audit: "Would be denied", kill: "Killed for" };

const dialog = typed("details", HTMLDialogElement);

/**
 * @param {string} title
 * @param {Node[]} parts
 */
function panelShow(title, parts) {
  setText(byId("details-title"), title);
  byId("details-body").replaceChildren(...parts);
  dialog.close();
  dialog.showModal();
  dialog.scrollTop = 0;
}

/** @param {Record<string, string | false | undefined>} entries the empty ones are left out */
function facts(entries) {
  const rows = Object.entries(entries).flatMap(([name, value]) => (value ? [make("dt", "", name), make("dd", "", value)] : []));
  return make("dl", "facts", ...rows);
}

/** @param {Partial<Line>} event */
function ruleParts(event) {
  if (!event.rule) return [];

  const why = event.rule === "default" ? "No rule allows this, and what is not allowed is denied." : "";
  const parts = [
    make("h3", "", "Rule"),
    make("pre", "", event.rule),
    make("p", "", event.source ? `Written at ${event.source}` : why),
  ];
  if (event.quiet) parts.push(make("p", "", "This denial is quiet: it is recorded, and is no violation."));
  if (event.fix) parts.push(make("h3", "", "To allow it"), make("pre", "", event.fix));
  return parts;
}

/** @param {Line} line */
function eventShow(line) {
  const sandbox = store.sandboxes.get(line.sandbox_id ?? "");
  const raw = JSON.stringify(line, null, 2).split("\n").flatMap((text) => [text, make("br")]);
  /** @type {Node[]} */
  const parts = [
    make("pre", "", gist(line)[0]),
    facts({
      Time: `${clock(line.time, true)} (${line.time})`,
      Sandbox: line.sandbox,
      Labels: pairs(line.labels),
      Program: Boolean(line.pid) && `${line.exe ?? ""}, pid ${line.pid}, uid ${line.uid}`,
      Host: line.host,
      Addresses: line.addresses?.join(", "),
      API: line.api,
      Cause: line.cause,
      Status: line.status?.toString(),
      Sent: line.request_bytes !== undefined && size(line.request_bytes),
      Received: line.response_bytes !== undefined && size(line.response_bytes),
      "Data label": line.label,
      Times: line.type === "event" && line.count !== undefined && count(line.count),
    }),
    ...ruleParts(line),
    make("details", "", make("summary", "", "As JSON"), make("pre", "", ...raw)),
  ];

  if (sandbox) {
    const button = make("button", "", `About ${sandbox.name}`);
    button.addEventListener("click", () => sandboxShow(sandbox));
    parts.push(button);
  }
  panelShow(line.verdict ? `${TITLES[line.verdict]}: ${line.op}` : `Record: ${line.type}`, parts);
}

/** @param {Sandbox} sandbox */
function timeline({ story, start, kill }) {
  const lines = new Set([...(start ? [start] : []), ...story.slice(-TIMELINE_LINES)]);
  const items = [...lines].map((line) => {
    const [word, tone] = badgeOf(line);
    const ms = kill ? Date.parse(line.time) - Date.parse(kill.time) : 0;
    const when = kill && line !== kill ? `${ms < 0 ? "−" : "+"}${span(Math.abs(ms))}` : clock(line.time);

    return make("li", tone, make("span", "muted", when), make("span", `badge ${tone}`, word),
      make("span", "", line.op ?? line.type), make("span", "mono", gist(line).filter(Boolean).join(" · ").slice(0, 240)));
  });
  return items.length ? make("ol", "timeline", ...items) : make("p", "", "Nothing has been heard from it lately.");
}

/**
 * @param {Sandbox["processes"]} processes
 * @param {number | undefined} culprit
 */
function processTree(processes, culprit) {
  const lineage = new Set([culprit]);
  /** @type {Map<number, number[]>} By parent, and under 0 those whose parent is unknown. */
  const children = new Map();

  for (const pid of lineage) if (pid) lineage.add(processes.get(pid)?.ppid);
  for (const [pid, { ppid }] of processes) {
    const parent = processes.has(ppid) ? ppid : 0;
    children.set(parent, [...(children.get(parent) ?? []), pid]);
  }

  /** @type {(parent: number) => HTMLElement[]} */
  const branches = (parent) => {
    const all = children.get(parent) ?? [];
    const shown = all.filter((pid, i) => lineage.has(pid) || i >= all.length - SIBLINGS_SHOWN);
    const items = shown.map((pid) => {
      const programs = processes.get(pid)?.programs.join(" → ") || "(unknown)";
      const item = make("li", "", make("span", "mono", programs), make("span", "muted", `${pid}`));
      if (pid === culprit) item.append(make("span", "badge kill", "tripped it"));
      if (children.has(pid)) item.append(make("ul", "", ...branches(pid)));
      return item;
    });
    return shown.length < all.length ? [make("li", "muted", `${count(all.length - shown.length)} earlier`), ...items] : items;
  };
  return processes.size ? make("ul", "tree", ...branches(0)) : make("p", "", "No recent event names a process.");
}

/** @param {Sandbox} sandbox */
export function sandboxShow(sandbox) {
  const { end, cause, usage } = sandbox;
  const violation = cause?.type === "event" ? cause : end?.violation;
  const parts = [
    facts({
      Outcome: end ? ending(end) : sandbox.state,
      Cause: violation ? `${violation.op} ${violation.target}` : cause && gist(cause).join(" "),
      "Time to kill": end?.kill_us !== undefined && span(end.kill_us / 1000),
      Command: commandLine(sandbox.command),
      User: sandbox.user,
      Policy: sandbox.policy && `${sandbox.policy}, in ${sandbox.mode} mode`,
      "Data labels": sandbox.sensitive.join(", "),
      Labels: pairs(sandbox.labels),
      "Ran for": usage.duration_ms !== undefined && span(usage.duration_ms),
      Id: sandbox.id,
    }),
    ...ruleParts(violation ?? {}),
    make("h3", "", "Process tree"),
    processTree(sandbox.processes, violation?.pid),
    make("h3", "", "Timeline"),
    timeline(sandbox),
  ];
  panelShow(sandbox.state === "killed" ? `${sandbox.name} was killed` : sandbox.name, parts);
}

/** @param {Line} line */
export function lineShow(line) {
  const sandbox = store.sandboxes.get(line.sandbox_id ?? "");

  if (sandbox && (isKill(line) || line.type === "start" || line.type === "end")) sandboxShow(sandbox);
  else eventShow(line);
}

export function detailsStart() {
  dialog.addEventListener("pointerdown", ({ clientX }) => {
    if (clientX < dialog.getBoundingClientRect().left) dialog.close();
  });
}
