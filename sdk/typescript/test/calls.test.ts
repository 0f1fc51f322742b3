import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";

import { expect, onTestFinished, test } from "vitest";

import { maxCall } from "../src/calls.js";
import { Agent } from "../src/index.js";
import { startAgent, startSidecar } from "./local.js";

test("calls at either side of the stream's limit are stored", async () => {
  const agent = await startAgent(async (run) => {
    for (let size = maxCall - 100; size <= maxCall; size++) {
      const result = "\n".repeat(size);
      await run.effect(`e${size}`, () => result);
      expect(String(await run.effect(`e${size}`, () => "again"))).toBe(result);
    }
  });
  await agent.start("r", "work");
  await agent.result("r");
});

test("an aborted caller disturbs no other", async () => {
  const agent = new Agent({ address: await startSidecar() });
  // First while the stream opens, and then while it is open.
  for (const batch of ["a", "b"]) {
    const impatient = new AbortController();
    const ids = Array.from({ length: 20 }, (_, n) => `${batch}${n}`);
    const calls = ids.map((id, n) => agent.submit(id, "work", Buffer.alloc(30_000), { signal: n % 2 ? undefined : impatient.signal }));
    impatient.abort("aborted");
    const outcomes = await Promise.all(calls.map((call) => call.then(({ id }) => id, String)));
    expect(outcomes).toEqual(ids.map((id, n) => (n % 2 ? id : "aborted")));
  }
  await agent.shutdown();
});

/** Makes a call, and plays the sidecar up to the status with which it answers the upgrade. */
async function callAndAnswer(status: number) {
  const server = createServer();
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const agent = new Agent({ address: `127.0.0.1:${(server.address() as AddressInfo).port}` });
  const call = agent.cancel("r");
  const [socket] = (await once(server, "connection")) as [Socket];
  await once(socket, "data");
  socket.setNoDelay().write(`HTTP/1.1 ${status} Status\r\n\r\n`);
  return { agent, call, socket };
}

test("a reply may come in pieces, and the stream closes at shutdown", async () => {
  const { agent, call, socket } = await callAndAnswer(101);
  expect(String(await once(socket, "data"))).toBe("1 /v1/runs/r/cancel? 0\n");
  for (const piece of '1 200 - 10\n{"id":"r"}') {
    socket.write(piece);
    await new Promise(setImmediate);
  }
  expect(await call).toEqual({ id: "r" });
  await Promise.all([once(socket, "end"), agent.shutdown()]);
});

test("a server that is no sidecar is named", async () => {
  await expect((await callAndAnswer(200)).call).rejects.toThrow("answered with status 200");
});
