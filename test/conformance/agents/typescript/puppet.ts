// The TypeScript SDK's puppet. ../../README.md says what it does.
import { EventEmitter, on, once } from "node:events";
import { createInterface } from "node:readline";

import { Agent, AgentdrainError, type EffectContext, NotDone, type Run, RunError, Stopped } from "agentdrain";

type Command = Record<"op" | "run" | "data" | "key" | "name" | "signalId" | "cursor" | "recovery" | "perform", string> &
  Record<"id" | "timeoutMs" | "withinMs", number> & { found: boolean; trace: Record<string, string> };
type Value = Buffer | string | void;

const agent = new Agent();
/** The inbox of each run's latest handler. */
const inboxes = new Map<string, EventEmitter>();

function say(line: object): void {
  console.log(JSON.stringify(line));
}

function code(error: unknown): string {
  if (error instanceof Stopped) return error.reason;
  if (error instanceof AgentdrainError) return error.code;
  return error instanceof RunError ? "failed" : "other";
}

async function answer({ id }: Command, outcome: Promise<Value>): Promise<void> {
  try {
    say({ id, value: (await outcome)?.toString() ?? null });
  } catch (error) {
    say({ id, error: code(error) });
  }
}

async function obey({ op, run, data, key, name, signalId, cursor, trace }: Command): Promise<Value> {
  switch (op) {
    case "start":
    case "submit":
      return (await agent[op](run, "work", data, { key, trace })).state;
    case "describe":
    case "cancel":
    case "retry":
      return (await agent[op](run)).state;
    case "signal":
      return (await agent.signal(run, name, data, { id: signalId })).state;
    case "result":
      return agent.result(run);
    case "slots":
      return String(await agent.awaitSlots());
  }
  for await (const event of agent.follow(run, { after: cursor })) say({ event: "follow", run, ...event, data: event.data.toString() });
}

function effect(run: Run, command: Command): Promise<Buffer> {
  const perform = async ({ idempotencyKey, signal }: EffectContext): Promise<string> => {
    say({ event: "perform", run: run.id, idempotencyKey });
    if (command.perform === "not-done") throw new NotDone("refused");
    if (command.perform === "error") throw new Error("timed out");
    if (command.perform === "hang") await once(new EventEmitter(), "never", { signal });
    return command.data;
  };
  const reconcile = ({ idempotencyKey }: EffectContext): string | undefined => {
    say({ event: "reconcile", run: run.id, idempotencyKey });
    return command.found ? "found" : undefined;
  };
  return run.effect(command.key, perform, {
    withinMs: command.withinMs,
    idempotent: command.recovery === "idempotent",
    reconcile: command.recovery === "reconcile" ? reconcile : undefined,
  });
}

async function act(run: Run, command: Command): Promise<Value> {
  switch (command.op) {
    case "checkpoint":
    case "emit":
      return run[command.op](command.data);
    case "park":
      return run.park(command.data, command.name, { timeoutMs: command.timeoutMs });
    case "previous":
      return run.previous();
    case "effect":
      return effect(run, command);
  }
}

agent.handle("work", async (run) => {
  const inbox = new EventEmitter();
  inboxes.set(run.id, inbox);
  const wake = run.wokenBy;
  say({
    event: "run",
    run: run.id,
    epoch: run.epoch,
    key: run.key ?? "",
    trace: run.trace,
    input: run.input.toString(),
    state: run.state?.toString() ?? null,
    signal: wake ? { name: wake.name, data: wake.payload.toString(), timedOut: wake.timedOut } : null,
  });
  try {
    for await (const [command] of on(inbox, "command", { signal: run.signal }) as AsyncIterable<[Command]>) {
      await answer(command, act(run, command));
      if (command.op === "return") return command.data;
      if (command.op === "throw") throw new Error(command.data);
    }
  } finally {
    if (run.signal.aborted) say({ event: "left", run: run.id, why: code(run.signal.reason) });
  }
});

agent.onFlush("telemetry", () => say({ event: "closed", name: "telemetry" }));
agent.onShutdown("database", () => say({ event: "closed", name: "database" }));
agent.onShutdown("server", () => {
  say({ event: "closed", name: "server" });
  throw new Error("it fails");
});
void agent.attached.then(() => say({ event: "attached" }));
agent.draining.addEventListener("abort", () => say({ event: "draining" }));

createInterface(process.stdin).on("line", (line) => {
  const command = JSON.parse(line) as Command;
  if (["checkpoint", "emit", "park", "previous", "effect", "return", "throw"].includes(command.op)) {
    inboxes.get(command.run)?.emit("command", command);
  } else {
    void answer(command, obey(command));
  }
});
await agent.serve();
