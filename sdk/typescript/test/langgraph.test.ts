import { Annotation, DeltaChannel, END, interrupt, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";

import { aborted, Latch } from "../src/abort.js";
import type { Agent, Run } from "../src/index.js";
import { AgentdrainSaver, currentRun, type Graph, type GraphResult, runGraph } from "../src/langgraph/index.js";
import { Local, scratch, startAgent } from "./local.js";

type Log = { log: string[] };

const plain = () => Annotation<string[]>({ reducer: (log, more) => log.concat(more), default: () => [] });
const delta = () => new DeltaChannel<string[], string[]>((log, more) => log.concat(...more)) as unknown as ReturnType<typeof plain>;
const saver = () => ({ checkpointer: new AgentdrainSaver(new MemorySaver()) });
const handler = (graph: Graph<Log>) => (run: Run) => runGraph(run, graph, { log: [run.id] });
const logOf = async (agent: Agent, id: string) => (JSON.parse(String(await agent.result(id))) as GraphResult<Log>).output.log;
const parked = (agent: Agent, epoch: number) =>
  expect.poll(() => agent.describe("r"), { timeout: 30_000 }).toMatchObject({ state: "Parked", epoch });

describe.each([
  ["a reducer", plain],
  ["a DeltaChannel", delta],
])("with %s", (_, channel) => {
  const builder = () => new StateGraph(Annotation.Root({ log: channel() }));

  test("a zombie's checkpoints and pending writes are never read, in this turn or the next", async () => {
    let who = "owner";
    let broken = true;
    const step = (name: string) => () => {
      if (name === "b" && broken) throw new Error("a fault");
      return { log: [`${name} by ${who}`] };
    };
    const graph = builder()
      .addSequence({ a: step("a"), b: step("b"), c: step("c") })
      .addEdge(START, "a")
      .compile(saver());
    const states: Buffer[] = [];
    const agent = await startAgent((run) => {
      const checkpoint = run.checkpoint.bind(run);
      run.checkpoint = (state) => (states.push(Buffer.from(state)), checkpoint(state));
      return handler(graph)(run);
    });
    // An owner that goes on from the same checkpoint, whose acknowledgements never reach the ledger.
    const haunt = async (state: Buffer | undefined) => {
      who = "zombie";
      const zombie = {
        id: "first",
        key: "chat",
        epoch: 1,
        state,
        signal: new AbortController().signal,
        checkpoint: () => Promise.resolve(),
      };
      expect(await handler(graph)(zombie as unknown as Run)).toContain("c by zombie");
      who = "successor";
    };

    await agent.start("first", "work", "", { key: "chat" });
    await expect(agent.result("first")).rejects.toThrow("a fault");
    broken = false;
    const afterA = states.at(-1);
    await haunt(afterA);
    await agent.retry("first");
    const first = ["first", "a by owner", "b by successor", "c by successor"];
    expect(await logOf(agent, "first")).toEqual(first);

    await haunt(afterA);
    await agent.start("second", "work", "", { key: "chat" });
    expect(await logOf(agent, "second")).toEqual([...first, "second", "a by successor", "b by successor", "c by successor"]);
  });

  test("each interrupt parks the run, and neither a finished sibling nor a subgraph's finished node runs again", async () => {
    const calls: string[] = [];
    const once = (name: string) => () => (calls.push(name), { log: [name] });
    const inner = builder()
      .addSequence({ draft: once("draft"), ask: () => ({ log: [JSON.stringify([interrupt("send?"), interrupt("to whom?")])] }) })
      .addEdge(START, "draft")
      .compile();
    const graph = builder()
      .addNode("review", () => inner.invoke({ log: [] }))
      .addNode("sibling", once("sibling"))
      .addEdge(START, "review")
      .addEdge(START, "sibling")
      .compile(saver());
    const agent = await startAgent(handler(graph));
    await agent.start("r", "work");
    await parked(agent, 1);
    await agent.signal("r", "resume", "false", { id: "1" });
    await parked(agent, 2);
    await agent.signal("r", "resume", "the team", { id: "2" });
    expect(await logOf(agent, "r")).toEqual(["r", "draft", '[false,"the team"]', "sibling"]);
    expect(calls.sort()).toEqual(["draft", "sibling"]);
    const questions = [];
    for await (const { kind, data } of agent.follow("r")) if (kind === "data") questions.push(JSON.parse(String(data)) as unknown);
    expect(questions).toMatchObject([{ interrupt: { value: "send?" } }, { interrupt: { value: "to whom?" } }]);
  });

  test("a drain moves the run between supersteps, and no node runs twice", async () => {
    const [entered, release] = [new Latch(), new Latch()];
    const calls: string[] = [];
    const node = (name: string) => async () => {
      calls.push(`${name}@${currentRun().epoch}`);
      if (name === "slow") await (entered.fire(), release.done);
      return { log: [name] };
    };
    const graph = builder()
      .addNode({ quick: node("quick"), slow: node("slow"), last: node("last") })
      .addEdge(START, "quick")
      .addEdge(START, "slow")
      .addEdge(["quick", "slow"], "last")
      .addEdge("last", END)
      .compile(saver());
    const dir = scratch();
    const pod = new Local(dir);
    const old = await startAgent(handler(graph), await pod.line());
    await old.start("r", "work");
    await entered.done;
    const drained = old.shutdown();
    pod.process.kill("SIGTERM");
    await aborted(old.draining);
    release.fire();
    await Promise.all([drained, pod.exited]);
    const successor = await startAgent(handler(graph), await new Local(dir).line());
    expect(await logOf(successor, "r")).toEqual(["r", "quick", "slow", "last"]);
    expect(calls.sort()).toEqual(["last@2", "quick@1", "slow@1"]);
  });
});

test.each([
  [{ checkpointer: new MemorySaver() }, "AgentdrainSaver"],
  [{ ...saver(), interruptBefore: ["a" as const] }, "interruptBefore"],
])("a graph that could not be resumed safely is refused", async (options, message) => {
  const graph = new StateGraph(Annotation.Root({ log: plain() }))
    .addNode("a", () => ({}))
    .addEdge(START, "a")
    .compile(options);
  await expect(handler(graph)({ id: "r" } as Run)).rejects.toThrow(message);
});

test("two owners never make up the same channel version", () => {
  const { checkpointer } = saver();
  const versions = Array.from({ length: 100 }, () => checkpointer.getNextVersion(3.9));
  expect(new Set(versions).size).toBe(100);
  expect(new Set(versions.map(Math.floor))).toEqual(new Set([4]));
});
