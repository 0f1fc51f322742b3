// The TypeScript SDK's probe. ../../README.md says what it does.
import { randomBytes } from "node:crypto";
import { createInterface } from "node:readline";

import { Agent } from "agentdrain";

const agent = new Agent();
let sample = { operation: "", payload: Buffer.alloc(0), began: 0, ended: 0, followed: (): void => undefined };

agent.handle("work", async (run) => {
  const { operation, payload } = sample;
  if (operation === "signal" && !run.wokenBy) await run.park("parked", "wake");
  if (operation === "checkpoint" || operation === "effect") {
    sample.began = performance.now();
    await (operation === "effect" ? run.effect("call", () => payload) : run.checkpoint(payload));
  }
  if (operation === "emit") {
    for (const event of ["hello", payload]) {
      const followed = new Promise<void>((resolve) => (sample.followed = resolve));
      sample.began = performance.now();
      await run.emit(event);
      await followed;
    }
  } else if (operation !== "start" && operation !== "describe") {
    sample.ended = performance.now();
  }
  return "";
});

async function measure(id: string): Promise<void> {
  sample.began = performance.now();
  switch (sample.operation) {
    case "start":
      await agent.start(id, "work", sample.payload);
      sample.ended = performance.now();
      break;
    case "describe":
      await agent.start(id, "work", sample.payload);
      await agent.result(id);
      sample.began = performance.now();
      await agent.describe(id);
      sample.ended = performance.now();
      break;
    case "submit":
      await agent.submit(id, "work", sample.payload);
      break;
    case "signal":
      for (let info = await agent.start(id, "work"); info.state !== "Parked";) info = await agent.describe(id);
      sample.began = performance.now();
      await agent.signal(id, "wake", sample.payload);
      break;
    case "emit":
      await agent.start(id, "work");
      for await (const event of agent.follow(id)) {
        if (event.kind !== "data") continue;
        sample.ended = performance.now();
        sample.followed();
      }
      break;
    default:
      await agent.start(id, "work");
  }
  await agent.result(id);
}

let crowd = { steps: 0, assembled: Promise.resolve() };

agent.handle("crowd", async (run) => {
  await crowd.assembled;
  for (let step = 0; step < crowd.steps; step++) await run.checkpoint(randomBytes(sample.payload.length));
  sample.ended = performance.now();
  return "";
});

async function measureCrowd(prefix: string, runs: number, steps: number): Promise<void> {
  let release = (): void => undefined;
  crowd = { steps, assembled: new Promise((resolve) => (release = resolve)) };
  const ids = Array.from({ length: runs }, (_, i) => `${prefix}-${String(i)}`);
  for (const id of ids) await agent.start(id, "crowd");
  sample.began = performance.now();
  release();
  for (const id of ids) await agent.result(id);
}

void agent.serve();
await agent.awaitSlots();
for await (const line of createInterface(process.stdin)) {
  const [id = "", operation = "", size, runs, steps] = line.split(" ");
  sample = { ...sample, operation, payload: randomBytes(Number(size)) };
  await (operation === "crowd" ? measureCrowd(id, Number(runs), Number(steps)) : measure(id));
  console.log(sample.ended - sample.began);
}
process.exit();
