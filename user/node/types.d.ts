/// <reference types="node" />

/** A policy, with the keys of a policy file. */
export interface Policy {
  /** Paths. They are read-only unless under /tmp or /var/tmp, or marked `:rw`. */
  filesystems?: string[];
  /** Hosts, as in `api.example.com:443`. */
  networks?: string[];
  resources?: Resources;
  mode?: "deny" | "kill" | "audit";
  extends?: string[];
  [key: string]: unknown;
}

export interface Resources {
  memory?: string | number | null;
  cpu?: string | number | null;
  disk?: string | number | null;
  files?: number | null;
  open_files?: number | null;
  processes?: number | null;
  timeout?: string | number | null;
}

export interface Options {
  /** The program to run. By default `cordon`, from PATH. */
  cordon?: string;
  /** The working folder, where the policy's relative paths start. */
  cwd?: string;
  /** The environment that the policy's `env.keep` and `apis` draw on. By default the caller's. */
  env?: NodeJS.ProcessEnv;
  /** The sandbox's name. Two that run at once cannot share one. */
  name?: string;
  /** They go into the record. Those of a call add to the constructor's. */
  labels?: Record<string, string>;
  /** How much of stdout, and of stderr, to keep. By default 16 MiB. */
  maxOutputBytes?: number;
  /** Aborting ends the sandbox, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

export type Language = "javascript" | "python" | "shell";

export interface RunOptions extends Options {
  /** By default `javascript`. */
  language?: Language;
}

export interface ExecOptions extends Options {
  /** For stdin. A string or bytes go as they are, and any other value as JSON. */
  input?: unknown;
}

export interface Access {
  op: string;
  target: string;
  /** The name that an address was looked up by. */
  host?: string;
  rule: string;
  /** Where the rule is written. */
  source?: string;
  /** What would allow it. */
  fix?: string;
}

export interface Denial extends Access {
  verdict: "deny" | "kill" | "audit";
  quiet: boolean;
  count: number;
}

export interface Usage {
  duration_ms: number;
  cpu_ms: number;
  memory_peak_bytes: number;
  processes_peak: number;
  disk_bytes: number;
}

/** The output, and the members that `cordon run --result` writes. */
export interface Result {
  stdout: string;
  /** It ends with cordon's summary, if anything was denied. */
  stderr: string;
  /** Some output went past `maxOutputBytes`, and was dropped. */
  truncated: boolean;
  /** As a shell gives it: 137 if cordon killed the sandbox, 126 or 127 if the program cannot be run. */
  status: number;
  killed: boolean;
  reason: "exit" | "violation" | "timeout" | "operator" | "launcher" | "gone";
  /** What the sandbox was killed for. */
  violation?: Access & { pid: number; exe: string };
  /** The first distinct denials. Missing if the daemon did not answer. */
  denials?: Denial[];
  denial_count?: number;
  /** The `sensitive` labels that were set. */
  sensitive?: string[];
  usage?: Partial<Usage>;
  sandbox: string;
  sandbox_id: string;
}

/** cordon could not run the sandbox: a bad policy, no daemon, or no right to use it. */
export class SandboxError extends Error {}

/** A policy to run things under. Each call makes a new sandbox, which is gone when the call settles. */
export class Sandbox {
  /** @param policy A policy, the path of one, or a preset's name. By default `base` alone. */
  constructor(policy?: Policy | string, options?: RunOptions);
  /** Runs source code, with `input` on its stdin. */
  run(code: string, input?: unknown, options?: RunOptions): Promise<Result>;
  /** Runs a program, with no shell. */
  exec(argv: readonly string[], options?: ExecOptions): Promise<Result>;
}
