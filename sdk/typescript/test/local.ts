import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { onTestFinished } from "vitest";

import { Agent, type Handler } from "../src/index.js";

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

  constructor(cwd: string, command: string[] = [], env = {}) {
    this.process = spawn(process.env.AGENTDRAIN_LOCAL!, ["--listen", "127.0.0.1:0", "--", ...command], {
      cwd,
      env: { ...process.env, ...env },
    });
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

/** An agent in this process, with the handler "work". */
export async function startAgent(handler: Handler, address?: string) {
  const agent = new Agent({ address: address ?? (await startSidecar()), log: () => undefined });
  agent.handle("work", handler);
  const served = agent.serve({ exit: false });
  onTestFinished(async () => {
    await agent.shutdown();
    await served;
  });
  await agent.attached;
  return agent;
}
