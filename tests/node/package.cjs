// Run by tests/vm/node.bats, in a folder that has data/customers, private and the installed package.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Sandbox, SandboxError } = require("cordon-sandbox");

const sandbox = new Sandbox({
  filesystems: ["data"],
  networks: ["127.0.0.1:8001"],
  resources: { memory: "512MB", processes: 10 },
});

const checks = {
  async "JavaScript gets its input, and can read the customers but not delete them"() {
    const code = `
      const fs = require("fs/promises");
      console.log(JSON.parse(require("fs").readFileSync(0)).word, await fs.readFile("data/customers", "utf8"));
      await fs.unlink("data/customers"); // a last comment`;
    const result = await sandbox.run(code, { word: "é" });
    assert.equal(result.stdout, "é content\n\n");
    assert.match(result.stderr, /EACCES/);
    assert.deepEqual([result.status, result.killed, result.reason], [1, false, "exit"]);
    assert.ok(result.denials.some(({ op, target }) => op === "unlink" && target.endsWith("/data/customers")));
    assert.ok(result.usage.memory_peak_bytes > 1e6 && result.usage.cpu_ms > 0);
    assert.ok(fs.existsSync("data/customers"));
  },

  async "a module, Python and a shell each survive kill mode"() {
    const strict = new Sandbox({ mode: "kill" });
    const programs = {
      javascript: 'import fs from "node:fs"; console.log(fs.readFileSync(0, "utf8"))',
      python: "print(input())",
      shell: 'read -r word; echo "$word"',
    };
    for (const [language, code] of Object.entries(programs)) {
      const { stdout, stderr, status } = await strict.run(code, "plain", { language });
      assert.deepEqual([stdout, stderr, status], ["plain\n", "", 0], language);
    }
  },

  async "code of many blank lines does not stall its caller"() {
    const began = process.cpuUsage();
    const running = sandbox.run("\n".repeat(120_000), "", { cordon: "/missing" });
    await assert.rejects(running, SandboxError);
    assert.ok(process.cpuUsage(began).user < 3e6);
  },

  async "exec reaches the allowed host alone, and its labels are recorded"() {
    const steps = ["ok echo 127.0.0.1:8001", "EPERM connect 127.0.0.1:8002"];
    assert.equal((await sandbox.exec(["probe", ...steps], { input: Buffer.alloc(1 << 20) })).status, 0);
    const labelled = new Sandbox("base", { labels: { team: "support" } });
    const result = await labelled.exec(["no-such-program"], { name: "labelled", labels: { message: "7" } });
    assert.deepEqual([result.status, result.sandbox], [127, "labelled"]);
  },

  async "a kill gives its reason"() {
    fs.writeFileSync("strict.json", '{"mode": "kill"}');
    const killed = await new Sandbox({ extends: ["strict.json"] }).exec(["probe", "read private", "pause"]);
    assert.deepEqual([killed.status, killed.killed, killed.reason], [137, true, "violation"]);
    assert.match(killed.violation.target, /\/private$/);
    const late = await new Sandbox({ resources: { timeout: "1s" } }).exec(["probe", "pause"]);
    assert.deepEqual([late.status, late.reason], [137, "timeout"]);
  },

  async "the result is out of the reach of a sandbox that may write anywhere"() {
    const open = new Sandbox({ files: { write: ["/"] } }, { language: "shell" });
    const result = await open.run(`
      true >&3 && echo inherited
      true >>/proc/$PPID/fd/3 && echo reopened
      true >>own && echo own
      exit 125`);
    assert.deepEqual([result.stdout, result.status], ["own\n", 125]);
  },

  async "output is bounded"() {
    const result = await sandbox.exec(["head", "-c", "1000000", "/dev/zero"], { maxOutputBytes: 10 });
    assert.deepEqual([result.stdout.length, result.truncated, result.status], [10, true, 0]);
  },

  async "aborting ends the sandbox"() {
    const controller = new AbortController();
    const options = { signal: controller.signal };
    const running = new Sandbox("coding").exec(["probe", "create began", "pause"], options);
    while (!fs.existsSync("began")) await Promise.race([running, sleep(50)]);
    controller.abort();
    await assert.rejects(running, { name: "AbortError" });
  },

  async "cordon's own failures reject, and name their cause"() {
    const misspelt = new Sandbox({ netwroks: [] }).exec(["true"]);
    await assert.rejects(misspelt, (error) => error instanceof SandboxError && /netwroks/.test(error.message));
    await assert.rejects(sandbox.exec(["true"], { cordon: "/missing" }), /cannot start \/missing/);
    await assert.rejects(sandbox.exec(["true"], { labels: { "": "x" } }), /KEY=VALUE/);
    await assert.rejects(sandbox.run("1", "", { language: "cobol" }), TypeError);
    await assert.rejects(sandbox.run(" ".repeat(1 << 17)), RangeError);
    await assert.rejects(sandbox.exec("true"), TypeError);
  },
};

(async () => {
  for (const [name, check] of Object.entries(checks)) {
    console.log(name);
    await check();
  }
  console.log("all passed");
})();
