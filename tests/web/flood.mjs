// Measures the page under a flood. An emulated guest cannot make 10,000 records a second, so a server here
// passes on the page's files from the real one, and repeats real records under new numbers and names.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { withPage } from "./browser.mjs";

const RATE = 10000;
const SECONDS = 10;
const TOTAL = RATE * SECONDS;

async function pour(response, samples, sandboxes, begun) {
  const beat = () => response.write(`${JSON.stringify({ type: "sandboxes", time: new Date(), sandboxes })}\n`);
  const timer = setInterval(beat, 1000);

  response.on("close", () => clearInterval(timer));
  response.write(`${JSON.stringify({ type: "live", time: new Date() })}\n`);
  beat();
  await begun;
  for (let seq = 0, start = performance.now(); seq < TOTAL; await sleep(10)) {
    const due = Math.min(((performance.now() - start) * RATE) / 1000, TOTAL);
    const time = new Date().toISOString();
    let text = "";
    while (seq < due) {
      const sample = samples[seq % samples.length];
      text += `${JSON.stringify({ ...sample, seq: ++seq, time, count: undefined, target: `${sample.target}.${seq}` })}\n`;
    }
    response.write(text);
  }
}

/** Runs in the page: the gaps between frames, until the last event shows. */
function framesWatch(last) {
  return new Promise((resolve) => {
    const times = [];
    const frame = (now) => {
      times.push(now);
      if (!document.querySelector("#events").textContent.includes(last)) requestAnimationFrame(frame);
      else resolve(times.slice(1).map((time, i) => time - times[i]).sort((a, b) => a - b));
    };
    requestAnimationFrame(frame);
  });
}

async function measure(page, begin) {
  const session = await page.context().newCDPSession(page);
  const metric = async (name) => (await session.send("Performance.getMetrics")).metrics.find((m) => m.name === name).value;

  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const watching = page.evaluate(framesWatch, `.${TOTAL}`);
  const start = performance.now();
  begin();
  const gaps = await watching;
  const lagMs = performance.now() - start - SECONDS * 1000;
  const busy = (await metric("TaskDuration")) / SECONDS;
  await session.send("HeapProfiler.collectGarbage");
  const heapMB = (await metric("JSHeapUsedSize")) / 2 ** 20;
  const at = (share) => gaps[Math.floor(share * (gaps.length - 1))].toFixed(0);

  console.log(`main thread ${(busy * 100).toFixed(0)}% busy; frames ${at(0.5)} ms apart, ${at(0.99)} ms at the 99th percentile,`,
    `${at(1)} ms at most; the last event shown after ${lagMs.toFixed(0)} ms; heap ${heapMB.toFixed(0)} MB`);
  assert.equal(await page.evaluate(async () => (await import("./store.js")).store.events), TOTAL);
  // CPU time, unlike the gaps, does not depend on what else this machine is doing.
  assert.ok(busy < 0.6);
  assert.ok(heapMB < 100);
}

export async function flood(realUrl, samples, sandboxes) {
  let begin;
  const begun = new Promise((resolve) => (begin = resolve));
  const server = createServer(async (request, response) => {
    if (request.url.startsWith("/events?")) return pour(response, samples, sandboxes, begun);
    const real = await fetch(realUrl + request.url.slice(1));
    response.writeHead(real.status, Object.fromEntries(real.headers)).end(await real.text());
  }).listen(0, "127.0.0.1");

  await once(server, "listening");
  await withPage(`http://127.0.0.1:${server.address().port}/`, (page) => measure(page, begin)).finally(() => server.close());
}
