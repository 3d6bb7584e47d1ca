// The page's requests to its server. Addresses are relative, so each carries the token.
import { store, take } from "./store.js";

const RETRY_MS = 1000;
const SILENCE_MS = 8000;
const STILL_ENFORCED = "Running sandboxes stay confined. What you see is out of date, and the page keeps trying.";

/** A reply that says no, with the server's reason. */
export class Refusal extends Error {
  /**
   * @param {string} reason
   * @param {number} status
   */
  constructor(reason, status) {
    super(reason.charAt(0).toUpperCase() + reason.slice(1));
    this.status = status;
  }
}

/**
 * @param {string} route
 * @param {Record<string, string>} parameters the empty ones are left out
 * @param {RequestInit} [options]
 */
export async function ask(route, parameters, options = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const response = await fetch(`${route}?${query}`, { method: "POST", ...options });
  if (!response.ok) throw new Refusal((await response.text()).trim(), response.status);
  return response;
}

/**
 * Returns when the daemon has gone.
 * @param {(line: Line) => void} heard told of the stream's own lines
 */
async function read(heard) {
  const { body } = await ask("events", { after: `${store.lastSeq}` }, { method: "GET" });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";

  for (let piece; reader && !(piece = await reader.read()).done; ) {
    const texts = (rest + piece.value).split("\n");
    rest = texts.pop() ?? "";
    for (const text of texts) {
      const line = JSON.parse(text);
      take(line);
      if (line.seq === undefined) heard(line);
    }
  }
}

/** @param {unknown} error */
function troubleOf(error) {
  if (!(error instanceof Refusal)) return `The dashboard's server does not answer. ${STILL_ENFORCED}`;
  if (error.status === 403) return "This address has expired. Open the one that cordon dashboard last printed.";
  return `${error.message}. ${STILL_ENFORCED}`;
}

/**
 * Feeds the store for as long as the page is open.
 * @param {(trouble: string) => void} changed called about once a second, with "" while all is well
 * @param {(problem: string) => void} warn
 */
export async function follow(changed, warn) {
  let silence = 0;
  const lose = (/** @type {string} */ trouble) => {
    clearTimeout(silence);
    changed(trouble);
  };
  const heard = (/** @type {Line} */ line) => {
    if (line.problem) warn(`Some history is missing: ${line.problem}`);
    if (line.type !== "sandboxes") return;
    clearTimeout(silence);
    silence = setTimeout(lose, SILENCE_MS, `The daemon is slow to answer. ${STILL_ENFORCED}`);
    changed("");
  };

  for (;;) {
    lose(await read(heard).then(() => `The daemon has stopped. ${STILL_ENFORCED}`, troubleOf));
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
