// Runs code and commands through `cordon run`. types.d.ts describes the interface.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

/** @import { ExecOptions, Language, Policy, Result, RunOptions } from "./types" */

const O_TMPFILE = 0o20000000 | fs.constants.O_DIRECTORY;
const OUTPUT_BYTES = 16 << 20;
// The kernel's limit on one argument, less what is put around the code.
const CODE_BYTES = (128 << 10) - 64;
const MODULE_SYNTAX = /^[ \t]*(import(\s+[\w$]|\s*[{*"'])|export\s)/m;

class SandboxError extends Error {
  name = "SandboxError";
}

/**
 * The arguments of `cordon run` for each language.
 * @type {Record<Language, (code: string) => string[]>}
 */
const languages = {
  javascript: (code) => [
    // This Node may live outside the system folders.
    `--read=${process.execPath.replace(/[*?[\\]/g, "\\$&")}`,
    "--",
    process.execPath,
    ...(MODULE_SYNTAX.test(code)
      ? ["--input-type=module", `--eval=${code}`]
      : [`--eval=(async () => {${code}\n})()`]),
  ],
  // Without -I, Python lists the working folder, which the policy need not allow.
  python: (code) => ["--", "python3", "-I", "-c", code],
  shell: (code) => ["--", "/bin/sh", "-c", "--", code],
};

/**
 * Opens a file that never has a name, so that no sandbox can open it, whatever its policy allows.
 * @returns {Promise<fs.promises.FileHandle>}
 */
function openNameless() {
  const flags = O_TMPFILE | fs.constants.O_RDWR | fs.constants.O_EXCL;
  return fs.promises.open("/dev/shm", flags, 0o600).catch(() => fs.promises.open(os.tmpdir(), flags, 0o600));
}

/**
 * A policy that is passed by descriptor has no folder, so the files that it extends start at `cwd`.
 * @param {Policy} policy
 * @param {string} cwd
 */
function policyText(policy, cwd) {
  if (!Array.isArray(policy.extends)) return JSON.stringify(policy);
  const isFile = (/** @type {string} */ name) => /[./]/.test(name) && !name.startsWith("~/");
  const parents = policy.extends.map((name) => (isFile(name) ? path.resolve(cwd, name) : name));
  return JSON.stringify({ ...policy, extends: parents });
}

/** @param {unknown} input */
function inputBytes(input) {
  if (typeof input === "string" || input instanceof Uint8Array) return input;
  return JSON.stringify(input) ?? "";
}

/**
 * Keeps the start of a stream, and drains the rest.
 * @param {NodeJS.ReadableStream | null} stream
 * @param {number} limit
 */
function capture(stream, limit) {
  /** @type {Buffer[]} */
  const chunks = [];
  let seen = 0;
  stream?.on("data", (/** @type {Buffer} */ chunk) => {
    if (seen < limit) chunks.push(chunk.subarray(0, limit - seen));
    seen += chunk.length;
  });
  return () => ({ text: Buffer.concat(chunks).toString(), truncated: seen > limit });
}

/**
 * Runs cordon to its end. `descriptors` become its 3 and 4, which it closes before the command starts.
 * @param {string[]} args
 * @param {number[]} descriptors
 * @param {ExecOptions} options
 */
async function launch(args, descriptors, options) {
  const { cordon = "cordon", cwd, env, signal, maxOutputBytes = OUTPUT_BYTES } = options;
  const input = inputBytes(options.input);
  signal?.throwIfAborted();

  const child = spawn(cordon, args, { cwd, env, stdio: ["pipe", "pipe", "pipe", ...descriptors] });
  const stdout = capture(child.stdout, maxOutputBytes);
  const stderr = capture(child.stderr, maxOutputBytes);
  // Any other signal would be passed on, and could be ignored. A sandbox ends with its launcher.
  const abort = () => child.kill("SIGKILL");
  signal?.addEventListener("abort", abort);
  // The command need not read its input.
  child.stdin?.on("error", () => {}).end(input);
  try {
    await once(child, "close");
  } catch (cause) {
    throw new SandboxError(`cannot start ${cordon} in ${cwd ?? "."}: ${cause}`, { cause });
  } finally {
    signal?.removeEventListener("abort", abort);
  }
  signal?.throwIfAborted();

  const [out, err] = [stdout(), stderr()];
  return { stdout: out.text, stderr: err.text, truncated: out.truncated || err.truncated };
}

/** @param {ExecOptions} options */
function optionArguments({ name, labels = {} }) {
  const args = name === undefined ? [] : [`--name=${name}`];
  for (const [key, value] of Object.entries(labels)) {
    if (key.includes("=")) throw new TypeError(`the label ${JSON.stringify(key)} has "=" in its name`);
    args.push(`--label=${key}=${value}`);
  }
  return args;
}

class Sandbox {
  #policy;
  #options;

  /**
   * @param {Policy | string} [policy]
   * @param {RunOptions} [options]
   */
  constructor(policy = {}, options = {}) {
    if (typeof policy !== "string" && (typeof policy !== "object" || !policy || Array.isArray(policy)))
      throw new TypeError("the policy must be an object, a file's path or a preset's name");
    this.#policy = policy;
    this.#options = options;
  }

  /**
   * @param {string} code
   * @param {unknown} [input]
   * @param {RunOptions} [options]
   * @returns {Promise<Result>}
   */
  async run(code, input, options = {}) {
    const language = options.language ?? this.#options.language ?? "javascript";
    if (!Object.hasOwn(languages, language))
      throw new TypeError(`the language must be one of ${Object.keys(languages).join(", ")}`);
    if (typeof code !== "string") throw new TypeError("the code must be a string");
    if (Buffer.byteLength(code) > CODE_BYTES)
      throw new RangeError("the code must be under 128 KiB; pass data as input, or exec a file");
    return this.#start(languages[language](code), { ...options, input });
  }

  /**
   * @param {readonly string[]} argv
   * @param {ExecOptions} [options]
   * @returns {Promise<Result>}
   */
  async exec(argv, options = {}) {
    if (!Array.isArray(argv) || !argv.length || argv.some((word) => typeof word !== "string"))
      throw new TypeError("argv must be an array of strings, with the program first");
    return this.#start(["--", ...argv], options);
  }

  /**
   * @param {string[]} command
   * @param {ExecOptions} own
   * @returns {Promise<Result>}
   */
  async #start(command, own) {
    const options = { ...this.#options, ...own, labels: { ...this.#options.labels, ...own.labels } };
    const policy = this.#policy;
    const source = typeof policy === "string" ? policy : "/dev/fd/4";
    const args = ["run", "--result=/dev/fd/3", `--policy=${source}`, ...optionArguments(options), ...command];
    const files = [await openNameless()];
    try {
      if (typeof policy !== "string") {
        files.push(await openNameless());
        await files[1].writeFile(policyText(policy, options.cwd ?? "."));
      }
      const descriptors = files.map((file) => file.fd);
      const output = await launch(args, descriptors, options);
      const text = await files[0].readFile("utf8");
      if (!text.endsWith("\n")) throw new SandboxError(`cordon gave no result: ${output.stderr.slice(-1000)}`);
      const report = JSON.parse(text);
      if (report.error) throw new SandboxError(report.error);
      return { ...report, ...output };
    } finally {
      await Promise.all(files.map((file) => file.close()));
    }
  }
}

module.exports = { Sandbox, SandboxError };
