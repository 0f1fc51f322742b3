import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect, test, vi } from "vitest";

import { aborted } from "../src/abort.js";
import { AgentdrainError, writeError } from "../src/index.js";
import { closeAll } from "../src/shutdown.js";
import { startAgent } from "./local.js";

test("a closer that hangs or throws stops no other, and the budget holds", async () => {
  vi.useFakeTimers();
  try {
    const began = performance.now();
    const flush = vi.fn(() => performance.now() - began);
    const steps = [
      { name: "hangs", close: () => new Promise(() => undefined) },
      { name: "throws", close: () => JSON.parse("") as unknown },
      { name: "flush", close: flush },
    ];
    const closed = closeAll(steps, 3000);
    await vi.runAllTimersAsync();
    expect((await closed).map(String)).toEqual([expect.stringContaining("hangs: Timeout"), expect.stringContaining("throws: Syntax")]);
    expect(flush).toHaveReturnedWith(2000);
  } finally {
    vi.useRealTimers();
  }
});

test("events that nobody awaits keep their order across many batches", async () => {
  const agent = await startAgent((run) => {
    for (let n = 0; n < 40; n++) void run.emit(Buffer.alloc(100_000, n));
  });
  await agent.start("r", "work");
  const seen = [];
  for await (const { kind, data } of agent.follow("r")) if (kind === "data") seen.push(data.at(-1));
  expect(seen).toEqual([...Array(40).keys()]);
});

test("a result that is not bytes fails its run with the cause", async () => {
  const agent = await startAgent(() => ({ answer: 42 }) as never);
  await agent.start("r", "work");
  await expect(agent.result("r")).rejects.toThrow("JSON.stringify");
});

test("a caller's signal ends its wait", async () => {
  const agent = await startAgent((run) => run.park("", "never"));
  await agent.start("r", "work");
  await expect(agent.result("r", { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ name: "TimeoutError" });
});

test("a server relays events and refusals, and a stream that is held open does not delay its close", async () => {
  const agent = await startAgent(async (run) => {
    await run.emit("hello");
    await run.park("", "never");
  });
  const server = createServer(({ url }, response) => {
    if (url === "/full") writeError(response, new AgentdrainError("refused", "no room"));
    else void agent.serveEvents(response.req, response, url!.slice(1));
  });
  agent.manage(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const get = (path: string) => fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`);

  const full = await get("/full");
  expect([full.status, full.headers.get("Retry-After")]).toEqual([503, "1"]);
  expect((await get("/nobody")).status).toBe(404);
  await agent.start("r", "work");
  let text = "";
  for await (const chunk of (await get("/r")).body!.pipeThrough(new TextDecoderStream())) {
    if ((text += chunk).includes("data: hello")) void agent.shutdown();
  }
  await aborted(agent.draining);
  expect(await agent.shutdown()).toEqual([]);
  expect(server.listening).toBe(false);
});
