import { Annotation, entrypoint, interrupt, MemorySaver, NodeInterrupt, Send, START, StateGraph, task } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";

import { Latch } from "../src/abort.js";
import { AgentdrainSaver, type GraphResult, type Position, runGraph } from "../src/langgraph/index.js";
import { answer, asked, channels, eventsOf, handler, type Log, logOf, plain, saver } from "./graphs.js";
import { startAgent } from "./local.js";

const ask = (value: string) => () => ({ log: [`${value} ${JSON.stringify(interrupt(value))}`] });

function amount(value = "how much?") {
  const given: unknown = interrupt(value);
  if (typeof given !== "number") throw new TypeError("not a number");
  return { log: [`pay ${given}`] };
}

async function started(graph: Parameters<typeof handler>[0], options?: Parameters<typeof handler>[1]) {
  const agent = await startAgent(handler(graph, options));
  await agent.start("r", "work");
  return agent;
}

describe.each(channels)("with %s", (_, channel) => {
  const builder = () => new StateGraph(Annotation.Root({ log: channel() }));

  test("parallel interrupts are all open at once, and each takes its own answer, in any order", async () => {
    const inner = builder()
      .addNode("twice", () => ({ log: [...ask("c")().log, ...ask("d")().log] }))
      .addEdge(START, "twice")
      .compile();
    const graph = builder()
      .addNode({ a: ask("a"), b: ask("b"), inner: () => inner.invoke({ log: [] }) })
      .addConditionalEdges(START, () => ["a", "b", "inner"])
      .compile(saver());
    const agent = await started(graph);
    expect((await agent.reaches("r", { state: "Parked" })).questions).toHaveLength(3);
    for (const [n, value] of [..."cbda"].entries()) await answer(agent, value, String(n));
    expect(await logOf(agent, "r")).toEqual(["r", "a 3", "b 1", "c 0", "d 2"]);
    expect(await eventsOf(agent)).toHaveLength(4);
  });

  test("an answer that a node rejects opens its question again, and is forgotten", async () => {
    const inner = builder()
      .addNode("pay", () => ({ log: [...ask("to whom?")().log, ...amount().log] }))
      .addEdge(START, "pay")
      .compile();
    const agent = await started(
      builder()
        .addNode("inner", () => inner.invoke({ log: [] }))
        .addEdge(START, "inner")
        .compile(saver()),
    );
    await answer(agent, "to whom?", "Bob");
    await answer(agent, "how much?", "lots");
    await agent.reaches("r", { state: "Parked", questions: [{ rejected: "TypeError: not a number" }] });
    expect(agent.logged).toEqual([expect.stringMatching(/run "r" rejected the answer.*not a number/)]);
    await answer(agent, "how much?", "5");
    expect(await logOf(agent, "r")).toEqual(["r", 'to whom? "Bob"', "pay 5"]);
  });

  test("a run that version 0.1.0 parked takes its signal, and goes on", async () => {
    const calls: string[] = [];
    const inner = builder()
      .addNode("twice", () => ({ log: [...ask("a")().log, ...ask("b")().log] }))
      .addEdge(START, "twice")
      .compile();
    const source = builder()
      .addNode({ inner: () => inner.invoke({ log: [] }), sibling: () => (calls.push("sibling"), { log: ["sibling"] }) })
      .addConditionalEdges(START, () => ["inner", "sibling"]);
    // It stores what that version did: writes with an owner and no number, and checkpoints marked with their owners.
    const [memory, owner, position] = [new MemorySaver(), "0000000000000001-00", {} as Position];
    const released = Object.assign(Object.create(memory) as MemorySaver, {
      putWrites: (config, writes, id) => memory.putWrites(config, writes, `${id}~agentdrain-${owner}`),
      put: (config, checkpoint, metadata) => {
        position[(config.configurable?.checkpoint_ns as string | undefined) ?? ""] = { id: checkpoint.id, owners: [owner] };
        return memory.put(config, checkpoint, { ...metadata, agentdrain_owners: [owner] } as typeof metadata);
      },
    } satisfies Partial<MemorySaver>);
    const output = await source
      .compile({ checkpointer: released })
      .invoke({ log: ["r"] }, { configurable: { thread_id: "r" }, durability: "sync" });
    const state = JSON.stringify({ position, interrupt: (output as unknown as { __interrupt__: { id: string }[] }).__interrupt__[0]!.id });

    const graph = source.compile({ checkpointer: new AgentdrainSaver(memory) });
    const agent = await startAgent((run) => (run.state ? handler(graph)(run) : run.park(state, "resume")));
    await agent.start("r", "work");
    await agent.signal("r", "resume", "1", { id: "approval-1" });
    await answer(agent, "b", "2");
    expect(await logOf(agent, "r")).toEqual(["r", "a 1", "b 2", "sibling"]);
    expect(calls).toEqual(["sibling"]);
  });
});

const builder = () => new StateGraph(Annotation.Root({ log: plain() }));
const only = (node: () => Partial<Log> | Promise<Partial<Log>>) => builder().addNode("only", node).addEdge(START, "only").compile(saver());

test("a second approval of the first question does not answer the next", async () => {
  const graph = builder()
    .addSequence({ read: ask("read?"), drop: ask("drop?") })
    .addEdge(START, "read")
    .compile(saver());
  const agent = await started(graph, { signalName: "approve" });
  const first = await asked(agent, "read?");
  await agent.signal("r", "approve", '"yes"', { id: "alice" });
  const second = await asked(agent, "drop?");
  await expect(agent.signal("r", "approve", '"yes"', { id: "bob" })).rejects.toMatchObject({ code: "conflict" });
  expect(await agent.answer("r", first.key, '"yes"')).toMatchObject({ duplicate: true, state: "Parked" });
  await agent.answer("r", second.key, '"no"');
  expect(await logOf(agent, "r")).toEqual(["r", 'read? "yes"', 'drop? "no"']);
  expect(await eventsOf(agent)).toEqual([
    { interrupt: { id: first.key, key: first.key, value: "read?" } },
    { interrupt: { id: second.key, key: second.key, value: "drop?" } },
  ]);
});

test("any JSON gets through as an answer", async () => {
  const answers = ["null", "false", "0", '""', "{}", "[]", "[[1]]"];
  const agent = await started(only(() => ({ log: answers.map((_, n) => JSON.stringify(interrupt(n))) })));
  for (const [n, text] of answers.entries()) await answer(agent, n, text);
  expect(await logOf(agent, "r")).toEqual(["r", ...answers]);
});

test("an answer outlives a crash of the node that took it", async () => {
  const entered = new Latch();
  const graph = only(async () => {
    const result = ask("a")();
    if (!entered.fired) await (entered.fire(), new Latch().done);
    return result;
  });
  const agent = await started(graph);
  await answer(agent, "a", "1");
  await entered.done;
  agent.crash();
  expect(await logOf(await startAgent(handler(graph), agent.address), "r")).toEqual(["r", "a 1"]);
});

test("a question keeps its words when its node runs again for a sibling, and an answered node that returns nothing runs no more", async () => {
  const done: unknown[] = [];
  let calls = 0;
  const graph = builder()
    .addNode("approve", () => void done.push(interrupt(++calls)) as never)
    .addConditionalEdges(START, () => [new Send("approve", {}), new Send("approve", {})])
    .compile(saver());
  const agent = await started(graph);
  await answer(agent, 1, "first");
  await agent.reaches("r", { state: "Parked", epoch: 2 });
  await answer(agent, 2, "second");
  await agent.result("r");
  expect([done, calls]).toEqual([["first", "second"], 5]);
});

test("a rejection does not discard the answer of a sibling that it cuts off", async () => {
  const [gate, entered] = [new Latch(), new Latch()];
  const graph = builder()
    .addNode("pay", () => amount())
    .addNode("send", async () => {
      const result = ask("send?")();
      if (!entered.fired) await (entered.fire(), new Latch().done);
      return result;
    })
    .addConditionalEdges(START, () => ["pay", "send"])
    .compile(saver());
  const agent = await startAgent(async (run) => (run.state && (await gate.done), handler(graph)(run)));
  await agent.start("r", "work");
  const [pay, send] = [await asked(agent, "how much?"), await asked(agent, "send?")];
  await Promise.all([agent.answer("r", pay.key, "lots"), agent.answer("r", send.key, "true")]);
  gate.fire();
  await agent.reaches("r", { state: "Parked", questions: [{ key: pay.key, rejected: "TypeError: not a number" }] });
  await answer(agent, "how much?", "5");
  expect(await logOf(agent, "r")).toEqual(["r", "pay 5", "send? true"]);
});

test("an entrypoint's tasks ask in parallel, in a turn after one that returned text", async () => {
  const pay = task("pay", (value: string) => amount(value).log.join());
  const graph = entrypoint({ name: "main", ...saver() }, async (id: string) =>
    id === "r" ? (await Promise.all([pay("a"), pay("b")])).join() : "hello",
  );
  const agent = await startAgent((run) => runGraph(run, graph, run.id));
  for (const id of ["first", "r"]) await agent.submit(id, "work", "", { key: "chat" });
  await answer(agent, "b", "2");
  await answer(agent, "a", "lots");
  await agent.reaches("r", { state: "Parked", questions: [{ rejected: "TypeError: not a number" }] });
  await answer(agent, "a", "1");
  expect((JSON.parse(String(await agent.result("r"))) as GraphResult).output).toBe("pay 1,pay 2");
});

test("an answer that a finished task has acted on stands, though its caller then fails", async () => {
  const mailed: unknown[] = [];
  let broken = true;
  const mail = task("mail", (to: unknown) => (mailed.push(to), `mailed ${String(to)}`));
  const think = task("think", () => (broken ? Promise.reject(new Error("a fault")) : Promise.resolve("done")));
  const agent = await started(
    entrypoint({ name: "main", ...saver() }, async () => ({ log: [await mail(interrupt("to whom?")), await think()] })),
  );
  await answer(agent, "to whom?", "Alice");
  await expect(agent.result("r")).rejects.toThrow();
  broken = false;
  await agent.retry("r");
  expect([await logOf(agent, "r"), mailed]).toEqual([["mailed Alice", "done"], ["Alice"]]);
});

test("an interrupt that comes again after its answer is a new question", async () => {
  let calls = 0;
  const agent = await started(only(() => (++calls < 3 ? Promise.reject(new NodeInterrupt(calls)) : {})));
  const { key } = await asked(agent, 1);
  await agent.answer("r", key);
  await asked(agent, 2);
  await agent.answer("r", `${key}.2`);
  expect(await logOf(agent, "r")).toEqual(["r"]);
});

test("each answer gives the graph a new recursion limit", async () => {
  const graph = builder()
    .addNode("chat", ({ log }) => ask(String(log.length))())
    .addEdge(START, "chat")
    .addConditionalEdges("chat", ({ log }) => (log.length < 6 ? "chat" : []))
    .compile(saver());
  const agent = await started(graph, { config: { recursionLimit: 2 } });
  for (const value of "12345") await answer(agent, value, "0");
  expect(await logOf(agent, "r")).toHaveLength(6);
});

test("a parked run reads an update, and asks about the new state", async () => {
  const graph = builder()
    .addSequence({ draft: () => ({ log: ["draft"] }), send: ({ log }: Log) => ask(`send ${log.at(-1)}?`)() })
    .addEdge(START, "draft")
    .compile(saver());
  const agent = await started(graph);
  await asked(agent, "send draft?");
  await graph.updateState({ configurable: { thread_id: "r" } }, { log: ["edit"] }, "draft");
  await answer(agent, "send draft?", "false");
  await answer(agent, "send edit?", "true");
  expect(await logOf(agent, "r")).toEqual(["r", "draft", "edit", "send edit? true"]);
});
