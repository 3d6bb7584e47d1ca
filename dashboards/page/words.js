// Puts numbers, times and records into words.

const HIDDEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const numbers = new Intl.NumberFormat("en");

/** @type {Record<string, string>} */
const KINDS = { request: "request" };
for (const [kind, ops] of Object.entries({
  file: "read write create mkdir mknod symlink link rename unlink rmdir truncate chmod chown times xattr ioctl label",
  program: "exec fork",
  network: "connect send accept socket resolve",
}))
  for (const op of ops.split(" ")) KINDS[op] = kind;

/** @type {Record<string, string>} */
const ENDINGS = {
  violation: "Killed for a violation",
  operator: "Killed by an operator",
  timeout: "Killed at its timeout",
  launcher: "Ended when its launcher died",
  detach: "Detached",
  gone: "Its cgroup has gone",
};

/**
 * Writes control and direction characters as \xNN, as the command line does, so that no name can pose as another.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(HIDDEN, (character) =>
    [...new TextEncoder().encode(character)].map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join(""),
  );
}

/** @param {number} number */
export function count(number) {
  return numbers.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(bytes < 10 ? 1 : 0))} ${units[unit]}`;
}

/** @param {number} ms */
export function span(ms) {
  if (ms < 1000) return `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms`;
  if (ms < 60e3) return `${Number((ms / 1000).toFixed(ms < 10e3 ? 1 : 0))} s`;
  if (ms < 3600e3) return `${Math.floor(ms / 60e3)} min`;
  return `${Math.floor(ms / 3600e3)} h ${Math.floor(ms / 60e3) % 60} min`;
}

/**
 * The time of day where the viewer is.
 * @param {string | number} time
 * @param {boolean} [exact] with milliseconds
 */
export function clock(time, exact = false) {
  const date = new Date(time);
  const text = [date.getHours(), date.getMinutes(), date.getSeconds()].map((n) => `${n}`.padStart(2, "0")).join(":");
  return exact ? `${text}.${`${date.getMilliseconds()}`.padStart(3, "0")}` : text;
}

/** @param {string} [path] */
export function basename(path = "") {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Quotes the arguments that a reader could not otherwise tell apart.
 * @param {string[]} [command]
 */
export function commandLine(command = []) {
  return command.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

/** @param {Record<string, string>} [labels] */
export function pairs(labels = {}) {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`).join(" ");
}

/** @param {Line} line */
export function kindOf(line) {
  return line.type === "event" ? (KINDS[line.op ?? ""] ?? "guard") : "life";
}

/** @param {Line} line */
export function isKill(line) {
  return line.verdict === "kill" || line.action === "kill" || line.killed === true;
}

/**
 * The word on a line's badge, and its colour.
 * @param {Line} line
 * @returns {[word: string, tone: string]}
 */
export function badgeOf(line) {
  if (isKill(line)) return line.type === "end" ? ["killed", "killed"] : ["kill", "kill"];
  if (line.verdict) return line.quiet ? ["quiet", "quiet"] : [line.verdict, line.verdict];
  return ["lost", "skipped", "gap"].includes(line.type) ? ["gap", "warning"] : ["note", "info"];
}

/** @param {Line} end */
export function ending(end) {
  return ENDINGS[end.reason ?? ""] ?? (end.status === undefined ? "Exited" : `Exited with status ${end.status}`);
}

/**
 * What a line is about, and what is worth adding beside that.
 * @param {Line} line
 * @returns {[main: string, aside: string]}
 */
export function gist(line) {
  switch (line.type) {
    case "event":
      return [line.to ? `${line.target} → ${line.to}` : (line.target ?? ""), eventAside(line)];
    case "start":
      return [commandLine(line.command) || "Attached", `under ${basename(line.policy?.source) || "its policy"}`];
    case "policy":
      return [`Reloaded ${line.policy?.source ?? "its policy"}`, `by ${line.sudo_user ?? line.caller}`];
    case "action":
      return [`${line.action} by ${line.sudo_user ?? line.caller}`, line.via === "cli" ? "from the command line" : "from the dashboard"];
    case "end":
      return [ending(line), line.kill_us === undefined ? "" : `empty in ${span(line.kill_us / 1000)}`];
    case "lost":
      return [`${plural(line.count ?? 0, "event")} lost`, "the kernel's ring was full"];
    case "skipped":
      return [`${plural(line.count ?? 0, "record")} not shown here`, "the record has them"];
    case "daemon":
      return [`The daemon ${line.state}`, ""];
    default:
      return [line.reason ?? line.type, ""];
  }
}

/** @param {Line} event */
function eventAside(event) {
  return [
    event.host,
    event.api,
    event.status && `→ ${event.status}`,
    event.response_bytes !== undefined && `(${size(event.request_bytes ?? 0)} out, ${size(event.response_bytes)} back)`,
    event.addresses?.length && `→ ${event.addresses.join(", ")}`,
    event.label && `labelled ${event.label}`,
    event.count && `×${count(event.count)}`,
  ].filter(Boolean).join(" ");
}
