// The TypeScript SDK's puppet. ../../README.md says what it does.
import { EventEmitter, on, once } from "node:events";
import { createInterface } from "node:readline";

import { Agent, AgentdrainError, type EffectContext, NotDone, type Run, RunError, type RunInfo, Stopped } from "agentdrain";

type Command = Record<"op" | "run" | "data" | "key" | "name" | "signalId" | "cursor" | "recovery" | "perform" | "fingerprint", string> &
  Record<"id" | "timeoutMs" | "withinMs", number> &
  Record<"found" | "findsNothing" | "parallel", boolean> & { trace: Record<string, string> };
type Value = RunInfo | Buffer | string | void;

const handlerOps = ["checkpoint", "emit", "park", "previous", "effect", "ask", "reopen", "return", "throw"];

const agent = new Agent();
/** The inbox of each run's latest handler. */
const inboxes = new Map<string, EventEmitter>();
/** Emits the name of each held call that is released. The set remembers those released before they began. */
const releases = new EventEmitter();
const released = new Set<string>();

function callName({ run, key }: Command): string {
  return JSON.stringify([run, key]);
}

/** In a command, 0 is no limit and -1 is "at once". */
function limit(ms: number): number | undefined {
  return ms < 0 ? 0 : ms || undefined;
}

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
    const value = await outcome;
    if (typeof value === "object" && "state" in value) say({ id, value: value.state, duplicate: value.duplicate });
    else say({ id, value: value?.toString() ?? null });
  } catch (error) {
    say({ id, error: code(error) });
  }
}

function summarize({ state, cause = "", questions = [], untakenSignals = [], mismatch }: RunInfo): string {
  return JSON.stringify({
    state,
    cause,
    questions: questions.map(({ key, payload = "", rejected = "" }) => ({ key, payload, rejected })),
    untakenSignals: untakenSignals.map(({ name, id = "" }) => ({ name, id })),
    mismatch: mismatch ? { kind: mismatch.kind, key: mismatch.key } : null,
  });
}

async function obey(command: Command): Promise<Value> {
  const { op, run, data, key, name, signalId, cursor, trace } = command;
  switch (op) {
    case "start":
    case "submit":
      return agent[op](run, "work", data, { key, trace });
    case "describe":
    case "cancel":
    case "retry":
      return agent[op](run);
    case "signal":
      return agent.signal(run, name, data, { id: signalId });
    case "answer":
      return agent.answer(run, key, data);
    case "info":
      return summarize(await agent.describe(run));
    case "release":
      released.add(callName(command));
      return void releases.emit(callName(command));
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
    if (command.perform === "held" && !released.has(callName(command))) await once(releases, callName(command), { signal });
    return command.data;
  };
  const reconcile = ({ idempotencyKey }: EffectContext): string | undefined => {
    say({ event: "reconcile", run: run.id, idempotencyKey });
    return command.found && !command.findsNothing ? "found" : undefined;
  };
  return run.effect(command.key, perform, {
    fingerprint: command.fingerprint || undefined,
    withinMs: limit(command.withinMs),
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
      return run.park(command.data, command.name, { timeoutMs: limit(command.timeoutMs) });
    case "ask":
      return run.ask(command.key, command.data, { timeoutMs: limit(command.timeoutMs) });
    case "reopen":
      return run.reopen(command.key, command.data);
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
      const answered = answer(command, act(run, command));
      if (!command.parallel) await answered;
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
  if (handlerOps.includes(command.op)) {
    inboxes.get(command.run)?.emit("command", command);
  } else {
    void answer(command, obey(command));
  }
});
await agent.serve();
