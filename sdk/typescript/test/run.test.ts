import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect, onTestFinished, test, vi } from "vitest";

import { Latch } from "../src/abort.js";
import { digest } from "../src/fingerprint.js";
import { Agent } from "../src/index.js";
import { logToConsole } from "../src/log.js";
import { startAgent, startPod } from "./local.js";

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

test("a fingerprint is the hash of text and bytes as they are, and of other data with its keys sorted", () => {
  expect([digest("é"), digest(Buffer.from("é")), digest(undefined)]).toEqual([sha256("é"), sha256("é"), undefined]);
  const shared = { z: null, 10: true, 9: false };
  const data = { b: [shared, shared], a: new Date(0), absent: undefined };
  const inner = '{"10":true,"9":false,"z":null}';
  expect(digest(data)).toBe(sha256(`{"a":"1970-01-01T00:00:00.000Z","b":[${inner},${inner}]}`));
});

test("a fingerprint that JSON would flatten or cannot hold is refused", () => {
  const cycle: unknown[] = [];
  cycle.push(cycle);
  for (const value of [new Map([[1, 2]]), new Set([1]), new Error("e"), NaN, 1n, () => 1, Symbol("s"), cycle, [undefined]]) {
    expect(() => digest({ to: value })).toThrow(/fingerprint\["to"].* no stable JSON/);
  }
});

test("concurrent questions are all open before the run parks, with those that an answer leads to", async () => {
  const agent = await startAgent(async (run) => {
    const inTurn = async () => [await run.ask("a", "a?"), await run.ask("b", "b?")];
    return (await Promise.all([inTurn(), run.ask("c", "c?")])).join();
  });
  await agent.start("r", "work");
  await agent.reaches("r", { state: "Parked", questions: [{ key: "a" }, { key: "c" }] });
  await agent.answer("r", "a", "1");
  await agent.reaches("r", { state: "Parked", questions: [{ key: "c" }, { key: "b" }] });
  await Promise.all([agent.answer("r", "c", "3"), agent.answer("r", "b", "2")]);
  expect(String(await agent.result("r"))).toBe("1,2,3");
});

test("a long reason for reopening is cut between characters", async () => {
  const agent = await startAgent(async (run) => {
    for (;;) {
      await run.ask("q", "q?");
      await run.reopen("q", "€".repeat(1000));
    }
  });
  await agent.start("r", "work");
  await agent.reaches("r", { state: "Parked" });
  await agent.answer("r", "q", "no");
  await agent.reaches("r", { state: "Parked", questions: [{ rejected: "€".repeat(341) }] });
});

test.each([0, -5])("a limit of %d ms has passed", async (ms) => {
  const agent = await startAgent(async (run) => {
    if (!run.state) await run.park("parked", "never", { timeoutMs: ms });
    const answer = await run.ask("q", "q?", { timeoutMs: ms });
    const hung = run.effect("e", ({ signal }) => once(signal, "abort").then(() => "aborted"), { withinMs: ms });
    return `${String(answer)} ${String(await hung)}`;
  });
  await agent.start("r", "work");
  expect(String(await agent.result("r"))).toBe("undefined aborted");
});

test("a planned stop moves a run whose workers always have an effect in flight, and repeats none", async () => {
  const sent: number[] = [];
  const [busy, drain] = [new Latch(), new Latch()];
  let inFlight = new Latch();
  const { agent, replace } = await startPod(async (run) => {
    const done = new Set(JSON.parse(String(run.state ?? "[]")) as number[]);
    const unsent = [...Array(30).keys()].filter((mail) => !done.has(mail));
    const worker = async () => {
      for (let mail; (mail = unsent.pop()) !== undefined;) {
        await run.effect(`mail-${mail}`, async () => {
          if (sent.push(mail) === 3) busy.fire();
          await drain.done;
          // Each effect lasts until another begins, or for 300 ms, so there is no gap unless new ones are held back.
          inFlight.fire();
          inFlight = new Latch();
          await Promise.race([inFlight.done, once(AbortSignal.timeout(300), "abort")]);
        });
        done.add(mail);
        await run.checkpoint(JSON.stringify([...done]));
      }
    };
    await Promise.all([worker(), worker(), worker()]);
  });
  await agent.start("r", "work");
  await busy.done;
  const successor = await replace(drain.fire);
  expect(sent.length).toBeLessThan(10);
  await successor.result("r");
  expect(sent.sort((a, b) => a - b)).toEqual([...Array(30).keys()]);
});

test("a checkpoint inside an effect does not wait for that effect", async () => {
  const [entered, release] = [new Latch(), new Latch()];
  const { agent, replace } = await startPod(async (run) => {
    await run.effect("e", async () => {
      await (entered.fire(), release.done);
      await run.checkpoint("inside");
    });
    await run.checkpoint("after");
  });
  await agent.start("r", "work");
  await entered.done;
  const successor = await replace(release.fire);
  await successor.reaches("r", { state: "Succeeded", handoffs: 1, crashes: 0 });
});

test("a handler that fails is logged, and one that has left is not", async () => {
  const agent = await startAgent((run) => (run.id === "parks" ? run.park("", "never") : Promise.reject(new Error("a fault"))));
  await agent.start("parks", "work");
  await agent.reaches("parks", { state: "Parked" });
  await agent.start("fails", "work");
  await agent.reaches("fails", { state: "Failed" });
  expect(agent.logged).toEqual(['agentdrain: run "fails" failed: Error: a fault']);
});

test("a user's text stays text in the log", () => {
  const printed = vi.spyOn(console, "error").mockImplementation(() => undefined);
  onTestFinished(() => printed.mockRestore());
  logToConsole('run "%s" failed', new Error("\x1b[2J\nforged"));
  expect(printed.mock.calls).toEqual([[expect.stringContaining('run "%s" failed: Error: \\x1b[2J\n  forged')]]);
});

test("serving ends on a sidecar that would ignore fingerprints", async () => {
  const server = createServer((_, response) => response.write('{"type": "attached"}\n'));
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const agent = new Agent({ address: `127.0.0.1:${(server.address() as AddressInfo).port}` });
  await expect(agent.serve({ exit: false })).rejects.toThrow("upgrade the operator");
});
