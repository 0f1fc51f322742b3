import { Annotation, END, interrupt, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";

import { Latch } from "../src/abort.js";
import type { Run } from "../src/index.js";
import { currentRun } from "../src/langgraph/index.js";
import { answer, channels, eventsOf, handler, logOf, plain, saver, zombieRun } from "./graphs.js";
import { startAgent, startPod } from "./local.js";

describe.each(channels)("with %s", (_, channel) => {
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
    const agent = await startAgent(handler(graph));
    // An owner that goes on from the same checkpoint, whose acknowledgements never reach the ledger.
    const haunt = async (state: string) => {
      who = "zombie";
      expect(await handler(graph)(zombieRun("first", state))).toContain("c by zombie");
      who = "successor";
    };

    await agent.start("first", "work", "", { key: "chat" });
    await expect(agent.result("first")).rejects.toThrow("a fault");
    broken = false;
    const afterA = await agent.stateOf("first");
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
    await answer(agent, "send?", "false");
    await answer(agent, "to whom?", "the team");
    expect(await logOf(agent, "r")).toEqual(["r", "draft", '[false,"the team"]', "sibling"]);
    expect(calls.sort()).toEqual(["draft", "sibling"]);
    expect(await eventsOf(agent)).toMatchObject([{ interrupt: { value: "send?" } }, { interrupt: { value: "to whom?" } }]);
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
    const { agent, replace } = await startPod(handler(graph));
    await agent.start("r", "work");
    await entered.done;
    const successor = await replace(release.fire);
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

test("a breakpoint in a subgraph is refused too", async () => {
  const builder = () => new StateGraph(Annotation.Root({ log: plain() }));
  const inner = builder()
    .addNode("pay", () => ({}))
    .addEdge(START, "pay")
    .compile({ interruptBefore: ["pay"] });
  const graph = builder().addNode("inner", inner).addEdge(START, "inner").compile(saver());
  await expect(handler(graph)({ id: "r" } as Run)).rejects.toThrow("interruptBefore");
});

test("two owners never make up the same channel version", () => {
  const { checkpointer } = saver();
  const versions = Array.from({ length: 100 }, () => checkpointer.getNextVersion(3.9));
  expect(new Set(versions).size).toBe(100);
  expect(new Set(versions.map(Math.floor))).toEqual(new Set([4]));
});
