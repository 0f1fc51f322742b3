import { Annotation, type BaseCheckpointSaver, END, MemorySaver, Send, START, StateGraph } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";

import { Latch } from "../src/abort.js";
import { AgentdrainError } from "../src/index.js";
import { AgentdrainSaver, type GraphResult } from "../src/langgraph/index.js";
import { channels, handler, type Log, logOf, zombieRun } from "./graphs.js";
import { Local, scratch, startAgent, type TestAgent } from "./local.js";

const thread = { configurable: { thread_id: "chat" } };

async function turn(agent: TestAgent, id: string) {
  await agent.submit(id, "work", "", { key: "chat" });
  return logOf(agent, id);
}

describe.each(channels)("with %s", (name, channel) => {
  /** The turn "book" books and then hangs, and "limited" fails while it is broken. */
  function chat() {
    const memory = new MemorySaver();
    const world = { broken: true, thinking: new Latch(), thoughts: [] as string[] };
    const builder = new StateGraph(Annotation.Root({ log: channel() }))
      .addNode("book", ({ log }) => (log.at(-1) === "book" ? { log: ["booked"] } : {}))
      .addNode("think", async ({ log }: Log) => {
        world.thoughts.push(log.at(-1)!);
        if (log.at(-1) === "limited" && world.broken) throw new Error("a fault");
        if (log.at(-1) === "booked") await (world.thinking.fire(), new Latch().done);
        return {};
      })
      .addEdge(START, "book")
      .addConditionalEdges("book", (state) => ["think", new Send("think", state)]);
    const compile = (checkpointer: BaseCheckpointSaver) => builder.compile({ checkpointer });
    return { memory, world, graph: compile(new AgentdrainSaver(memory)), bare: compile(memory) };
  }

  test("the turn after a cancelled one sees what that had committed, and does not finish its nodes", async () => {
    const { graph, world } = chat();
    const agent = await startAgent(handler(graph));
    await agent.start("book", "work", "", { key: "chat" });
    await world.thinking.done;
    await agent.cancel("book");
    expect(await turn(agent, "next")).toEqual(["book", "booked", "next"]);
    expect(world.thoughts).toEqual(["booked", "booked", "next", "next"]);
  });

  test("a retry of a failed turn does not erase the turns after it", async () => {
    const { graph, world } = chat();
    const agent = await startAgent(handler(graph));
    await turn(agent, "one");
    await expect(turn(agent, "limited")).rejects.toThrow();
    await turn(agent, "three");
    world.broken = false;
    await expect(agent.retry("limited")).rejects.toMatchObject({ code: "conflict" });
    expect(await turn(agent, "four")).toEqual(["one", "limited", "three", "four"]);
  });

  test("a thread from before agentdrain goes on, and a run with no key starts empty", async () => {
    const { graph, bare } = chat();
    await bare.invoke({ log: ["old"] }, thread);
    const agent = await startAgent(handler(graph));
    expect(await turn(agent, "new")).toEqual(["old", "new"]);
    await agent.start("chat", "work");
    expect(await logOf(agent, "chat")).toEqual(["chat"]);
  });

  test("a turn reads what was written outside any run", async () => {
    const { graph, bare } = chat();
    const agent = await startAgent(handler(graph));
    await turn(agent, "one");
    await graph.updateState(thread, { log: ["updated"] }, "think");
    await graph.updateState(thread, null, END);
    expect(await turn(agent, "two")).toEqual(["one", "updated", "two"]);
    await bare.invoke({ log: ["invoked"] }, thread);
    expect(await turn(agent, "three")).toEqual(["one", "updated", "two", "invoked", "three"]);
  });

  test("a zombie's late checkpoint hides nothing from getState, updateState or the next turn", async () => {
    const { graph, bare, world } = chat();
    const agent = await startAgent(handler(graph));
    await expect(turn(agent, "limited")).rejects.toThrow();
    const state = await agent.stateOf("limited");
    world.broken = false;
    const haunt = () => expect(handler(graph)(zombieRun("limited", state, { cutOff: true }))).rejects.toThrow("cut off");
    await turn(agent, "two");
    await haunt();
    expect((await bare.getState(thread)).values).toEqual({ log: ["limited"] });
    expect((await graph.getState(thread)).values).toEqual({ log: ["limited", "two"] });

    await graph.updateState(thread, { log: ["updated"] }, "think");
    await haunt();
    await bare.updateState(thread, { log: ["on the zombie"] }, "think");
    expect(await turn(agent, "three")).toEqual(["limited", "two", "updated", "three"]);
    expect(agent.logged.at(-1)).toContain("ignores an update");
  });

  test("with no bookmark, a turn starts from the last result, then from `from`, and then from the checkpointer", async () => {
    const { graph, bare } = chat();
    const first = await startAgent(handler(graph));
    await turn(first, "one");
    await turn(first, "two");
    const result = await first.result("one");
    const { position: from } = JSON.parse(String(result)) as GraphResult;

    expect(await turn(await startAgent(handler(graph)), "latest")).toEqual(["one", "two", "latest"]);
    expect(await turn(await startAgent(handler(graph, { from })), "from")).toEqual(["one", "from"]);
    // Version 0.1.0 left a result and no bookmark.
    const upgraded = await startAgent((run) => (run.id === "old" ? result : handler(graph)(run)));
    await turn(upgraded, "old");
    expect(await turn(upgraded, "previous")).toEqual(["one", "previous"]);
    expect((await bare.getState(thread)).values).toEqual({ log: ["one", "previous"] });
  });

  test("an input that was stored but never acknowledged is not given twice", async () => {
    const { graph, memory } = chat();
    const agent = await startAgent(handler(graph));
    const put = memory.put.bind(memory);
    const crashed = new Latch();
    memory.put = async (...args) => {
      memory.put = put;
      const stored = await put(...args);
      agent.crash();
      crashed.fire();
      return stored;
    };
    await agent.start("one", "work", "", { key: "chat" });
    await crashed.done;
    expect(await logOf(await startAgent(handler(graph), agent.address), "one")).toEqual(["one"]);
  });

  test("a checkpointer that lacks the thread fails the turn, unless the last turn has expired", async () => {
    const { graph, memory } = chat();
    const agent = await startAgent((run) => {
      if (run.id === "much later") run.previous = () => Promise.reject(new AgentdrainError("expired", "it has expired"));
      return handler(graph)(run);
    });
    await turn(agent, "one");
    await memory.deleteThread("chat");
    await expect(turn(agent, "two")).rejects.toThrow("every pod must share its store");
    expect(await turn(agent, "much later")).toEqual(["much later"]);
    expect(agent.logged.at(-1)).toContain("starts its thread anew");
  });

  // It waits for the ledger's sweep, so it runs for one kind of channel only.
  test.runIf(name === "a reducer")("a thread outlives retention", { timeout: 120_000 }, async () => {
    const { graph } = chat();
    const agent = await startAgent(handler(graph), await new Local(scratch(), [], ["--retention", "1s"]).line());
    await turn(agent, "one");
    await expect
      .poll(() => agent.describe("one").catch((error: unknown) => error), { timeout: 100_000, interval: 500 })
      .toMatchObject({ code: "not_found" });
    expect(await turn(agent, "two")).toEqual(["one", "two"]);
  });
});
