import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect, onTestFinished, test } from "vitest";

import { Local, scratch, startAgent, startSidecar } from "./local.js";

function installed() {
  const dir = scratch();
  writeFileSync(join(dir, "package.json"), "{}");
  execFileSync("npm", ["install", "--offline", "--no-audit", process.env.AGENTDRAIN_TARBALL!], { cwd: dir });
  return dir;
}

test("a process that only submits lives until it is answered, and no longer", async () => {
  const script = `
    import { Agent } from "agentdrain";
    const agent = new Agent();
    for (const id of ["a", "b"]) console.log((await agent.submit(id, "work")).id);`;
  const local = new Local(installed(), ["node", "--input-type=module", "--eval", script]);
  expect([await local.line(), await local.line()]).toEqual(["a", "b"]);
  expect(await local.exited).toEqual([0, null]);
});

test("a killed agent's run goes on elsewhere, though a child of that agent lives", async () => {
  const script = `
    import { spawn } from "node:child_process";
    import { Agent } from "agentdrain";
    const agent = new Agent();
    agent.handle("work", () => new Promise(() => console.log(spawn("sleep", ["600"], { detached: true }).pid)));
    await agent.submit("r", "work");
    await agent.serve();`;
  const address = await startSidecar();
  const doomed = spawn("node", ["--input-type=module", "--eval", script], {
    cwd: installed(),
    env: { ...process.env, AGENTDRAIN_ADDRESS: address },
  });
  const child = Number(await once(doomed.stdout, "data"));
  onTestFinished(() => void process.kill(child));
  doomed.kill("SIGKILL");
  expect(String(await (await startAgent(() => "resumed", address)).result("r"))).toBe("resumed");
});

test("the page's agent, installed from the tarball, exits after a drain and resumes with no step repeated", async () => {
  const dir = installed();
  const page = readFileSync(new URL("../../../docs/typescript.md", import.meta.url), "utf8");
  // A timer that nobody clears must not keep the process alive.
  writeFileSync(join(dir, "agent.mjs"), "setInterval(() => {}, 1000);\n" + /```js\n(.*?)```/s.exec(page)![1]);

  const first = new Local(dir, ["node", "agent.mjs"]);
  const lines = [await first.line(), await first.line()];
  first.process.kill("SIGTERM");
  for await (const line of first.lines) lines.push(line);
  expect(await first.exited).toEqual([0, null]);
  expect(lines).not.toContain("step 9");

  const second = new Local(dir, ["node", "agent.mjs"]);
  while (lines.length < 11) lines.push(await second.line());
  expect(lines).toEqual([...[...Array(10).keys()].map((n) => `step ${n}`), "counted to 10"]);
});
