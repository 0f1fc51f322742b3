import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { expect, onTestFinished } from "vitest";

import { aborted } from "../src/abort.js";
import { Agent, type Handler, type RunInfo, Stopped } from "../src/index.js";

export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), "agentdrain-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Local mode in a directory, around a command if there is one. */
export class Local {
  readonly process: ChildProcessWithoutNullStreams;
  readonly exited: Promise<unknown[]>;
  readonly lines: AsyncIterableIterator<string>;

  constructor(cwd: string, command: string[] = [], flags: string[] = []) {
    this.process = spawn(process.env.AGENTDRAIN_LOCAL!, ["--listen", "127.0.0.1:0", ...flags, "--", ...command], { cwd });
    this.process.stderr.pipe(process.stderr, { end: false });
    this.exited = once(this.process, "exit");
    this.lines = createInterface(this.process.stdout)[Symbol.asyncIterator]();
    onTestFinished(async () => {
      this.process.kill("SIGKILL");
      await this.exited;
    });
  }

  async line() {
    return String((await this.lines.next()).value);
  }
}

export async function startSidecar() {
  return new Local(scratch()).line();
}

export class TestAgent extends Agent {
  readonly logged: string[];

  constructor(readonly address: string) {
    const logged: string[] = [];
    super({ address, log: (message, error) => logged.push(`${message}: ${String(error)}`) });
    this.logged = logged;
  }

  /** To the sidecar this is the death of the process: it hangs up, and its runs write nothing more. */
  crash() {
    this.life.abort(new Stopped("fenced"));
  }

  /** Waits until a run's description has these fields. */
  async reaches(id: string, fields: Partial<Record<keyof RunInfo, unknown>>) {
    await expect.poll(() => this.describe(id), { timeout: 30_000 }).toMatchObject(fields);
    return this.describe(id);
  }

  async stateOf(id: string) {
    return (await fetch(`http://${this.address}/v1/runs/${id}/state`, { headers: { "Agentdrain-Protocol": "1" } })).text();
  }
}

/** An agent in this process, with the handler "work". */
export async function startAgent(handler: Handler, address?: string) {
  const agent = new TestAgent(address ?? (await startSidecar()));
  agent.handle("work", handler);
  const served = agent.serve({ exit: false });
  onTestFinished(async () => {
    await agent.shutdown();
    await served;
  });
  await agent.attached;
  return agent;
}

/** An agent whose pod can be replaced, as in a rollout. */
export async function startPod(handler: Handler, grace = "1m") {
  const dir = scratch();
  const pod = new Local(dir, [], ["--grace", grace]);
  const agent = await startAgent(handler, await pod.line());
  /** Calls `duringDrain` once the drain has begun, and returns the successor. */
  const replace = async (duringDrain: () => unknown) => {
    const drained = agent.shutdown();
    pod.process.kill("SIGTERM");
    await aborted(agent.draining);
    await duringDrain();
    await Promise.all([drained, pod.exited]);
    return startAgent(handler, await new Local(dir).line());
  };
  return { agent, replace };
}
