import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { DynamicTool } from "@langchain/core/tools";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import {
  Annotation,
  type BaseCheckpointSaver,
  Command,
  END,
  entrypoint,
  MemorySaver,
  Send,
  START,
  StateGraph,
  task,
} from "@langchain/langgraph";
import { describe, expect, onTestFinished, test, vi } from "vitest";

import { Latch } from "../src/abort.js";
import { currentRun, type Graph } from "../src/langgraph/index.js";
import type { Progress } from "../src/langgraph/progress.js";
import { SafePoints } from "../src/langgraph/safepoints.js";
import { Tasks } from "../src/langgraph/tasks.js";
import type { Ownership } from "../src/ownership.js";
import { channels, handler, type Log, logOf, plain, saver } from "./graphs.js";
import { startAgent, startPod } from "./local.js";

/** Work that never answers alike twice. The first call of "slow" lasts until it is released. */
class Work {
  readonly calls: string[] = [];
  readonly answers = new Map<string, string>();
  readonly entered = new Latch();
  readonly release = new Latch();

  readonly do = async (name: string) => {
    this.calls.push(name);
    if (name === "slow" && !this.entered.fired) await (this.entered.fire(), this.release.done);
    this.answers.set(name, `${name} ${randomUUID()}`);
    return { log: [this.answers.get(name)!] };
  };

  node(name: string) {
    return () => this.do(name);
  }

  get repeats() {
    return this.calls.filter((name, i) => this.calls.indexOf(name) < i);
  }
}

const ten = ["slow", ..."123456789"];

describe.each(channels)("with %s", (_, channel) => {
  const builder = () => new StateGraph(Annotation.Root({ log: channel() }));
  const sequence = (work: Work, ...names: string[]) =>
    builder()
      .addSequence(names.map((name): [string, () => Promise<Log>] => [name, work.node(name)]))
      .addEdge(START, names[0]!);
  const around = (inner: Graph<Log>) =>
    builder()
      .addNode("inner", () => inner.invoke({ log: [] }, {}) as Promise<Log>)
      .addEdge(START, "inner");
  const fanOut = (branch: (name: string) => Promise<Log>) =>
    builder()
      .addNode("branch", ({ log }) => branch(log[0]!))
      .addConditionalEdges(START, () => ten.map((name) => new Send("branch", { log: [name] })));

  type Shape = (work: Work, checkpointer: BaseCheckpointSaver) => Graph<Log>;
  /** Each has the number of tasks that finish beside "slow", if any do. */
  const shapes: [string, Shape, number][] = [
    [
      "a subgraph",
      (work, checkpointer) =>
        builder()
          .addNode("inner", sequence(work, "pay", "slow", "last").compile())
          .addEdge(START, "inner")
          .compile({ checkpointer }),
      0,
    ],
    [
      "a function that calls a subgraph",
      (work, checkpointer) => around(sequence(work, "pay", "slow", "last").compile()).compile({ checkpointer }),
      0,
    ],
    [
      "a function that calls a subgraph which keeps its state, and calls another",
      (work, checkpointer) =>
        around(around(sequence(work, "pay", "slow", "last").compile()).compile({ checkpointer: true })).compile({ checkpointer }),
      0,
    ],
    [
      "ten Send branches",
      (work, checkpointer) => fanOut(work.do).addNode("last", work.node("last")).addEdge("branch", "last").compile({ checkpointer }),
      9,
    ],
    [
      "tasks",
      (work, checkpointer) =>
        entrypoint({ name: "main", checkpointer }, async () => {
          const log: string[] = [];
          for (const name of ["pay", "think", "slow", "last"]) log.push(...(await task("step", work.do)(name)).log);
          return { log };
        }),
      0,
    ],
    [
      "parallel tasks",
      (work, checkpointer) =>
        entrypoint({ name: "main", checkpointer }, async () => {
          const step = task("step", work.do);
          const results = [...(await Promise.all(ten.map((name) => step(name)))), await step("last")];
          return { log: results.flatMap(({ log }) => log) };
        }),
      9,
    ],
  ];

  describe.each(shapes)("in %s", (where, shape, siblings) => {
    const expectLastAnswers = (log: string[], work: Work) =>
      expect(log.filter((line) => line !== "r").sort()).toEqual([...work.answers.values()].sort());

    test("a kill repeats no more than in plain LangGraph", async () => {
      const bare = new Work();
      const memory = new MemorySaver();
      const written = vi.spyOn(memory, "putWrites");
      const config = { configurable: { thread_id: "t" }, durability: "sync" };
      void shape(bare, memory).invoke({ log: [] }, config);
      await bare.entered.done;
      const outputs = () => written.mock.calls.filter(([, writes]) => /"\d [-0-9a-f]{36}"/.test(JSON.stringify(writes))).length;
      await expect.poll(outputs).toBe(siblings);
      await Promise.all(written.mock.results.map(({ value }) => value as Promise<void>));
      const writesAtKill = written.mock.calls.length;
      await shape(bare, memory).invoke(null as never, config);

      const work = new Work();
      const graph = shape(work, saver().checkpointer);
      const agent = await startAgent(handler(graph));
      await agent.start("r", "work");
      await work.entered.done;
      const acknowledged = async () => Object.values((JSON.parse(await agent.stateOf("r")) as Progress).position[""]?.limits ?? {})[0];
      if (siblings) await expect.poll(acknowledged, { timeout: 30_000 }).toBe(writesAtKill);
      agent.crash();
      const log = await logOf(await startAgent(handler(graph), agent.address), "r");
      expect([work.repeats, bare.repeats]).toEqual([["slow"], ["slow"]]);
      expectLastAnswers(log, work);
    });

    test("a planned stop moves the run as soon as the work in flight ends, and repeats nothing", async () => {
      const printed = vi.spyOn(console, "error");
      onTestFinished(() => printed.mockRestore());
      const work = new Work();
      const graph = shape(work, saver().checkpointer);
      let beforeHandoff: string[] = [];
      const { agent, replace } = await startPod((run) => ((beforeHandoff = [...work.calls]), handler(graph)(run)));
      await agent.start("r", "work");
      await work.entered.done;
      const successor = await replace(work.release.fire);
      expectLastAnswers(await logOf(successor, "r"), work);
      expect([work.repeats, work.calls.slice(beforeHandoff.length)]).toEqual([[], where.startsWith("a function") ? [] : ["last"]]);
      expect(await successor.describe("r")).toMatchObject({ handoffs: 1, crashes: 0 });
      expect([...printed.mock.calls, ...agent.logged]).toEqual([]);
    });
  });

  test("once the run must move, a branch begins no new node while another finishes its own", async () => {
    const work = new Work();
    const [entered, release] = [new Latch(), new Latch()];
    const epochs: number[] = [];
    const inner = builder()
      .addSequence({
        first: async () => (entered.fire(), await release.done, work.do("first")),
        second: () => (epochs.push(currentRun().epoch), work.do("second")),
      })
      .addEdge(START, "first")
      .compile();
    const graph = builder()
      .addNode("inner", inner)
      .addEdge(START, "inner")
      .addNode("slow", work.node("slow"))
      .addEdge(START, "slow")
      .compile(saver());
    const { agent, replace } = await startPod(handler(graph));
    await agent.start("r", "work");
    await Promise.all([entered.done, work.entered.done]);
    const successor = await replace(async () => {
      const before = (await agent.describe("r")).checkpoints;
      release.fire();
      await expect.poll(async () => (await agent.describe("r")).checkpoints, { timeout: 30_000 }).toBeGreaterThan(before);
      work.release.fire();
    });
    expect((await logOf(successor, "r")).filter((line) => line !== "r")).toHaveLength(3);
    expect([work.repeats, epochs]).toEqual([[], [2]]);
  });

  test("a retry runs the branch that failed and those that never began, and no other", async () => {
    const work = new Work();
    work.release.fire();
    let broken = true;
    const graph = fanOut((name) => (name === "3" && broken ? Promise.reject(new Error("a fault")) : work.do(name))).compile(saver());
    const agent = await startAgent(handler(graph, { config: { maxConcurrency: 2 } }));
    await agent.start("r", "work");
    await expect(agent.result("r")).rejects.toThrow("a fault");
    broken = false;
    await agent.retry("r");
    expect((await logOf(agent, "r")).map((line) => line.split(" ")[0])).toEqual(["r", ...ten]);
    expect(work.repeats).not.toContain("slow");
  });

  test("a subgraph that keeps its state gets the input of a call that follows a handoff", async () => {
    const work = new Work();
    const inner = builder()
      .addNode("echo", () => ({}))
      .addEdge(START, "echo")
      .compile({ checkpointer: true });
    const graph = builder()
      .addNode("think", ({ log }) => (log.includes("second") ? work.do("slow").then(() => ({})) : {}))
      .addNode("inner", async ({ log }) => ({ log: [(await inner.invoke({ log: log.slice(-1) })).log.join("+")] }))
      .addEdge(START, "think")
      .addEdge("think", "inner")
      .compile(saver());
    const { agent, replace } = await startPod(handler(graph));
    for (const id of ["first", "second"]) await agent.submit(id, "work", "", { key: "chat" });
    await work.entered.done;
    expect(await logOf(await replace(work.release.fire), "second")).toEqual(["first", "first", "second", "first+second"]);
  });
});

const builder = () => new StateGraph(Annotation.Root({ log: plain() }));

test.each(["the root graph", "a subgraph"])("the recursion limit of %s counts across owners", async (where) => {
  const looping = (step: () => unknown) => {
    const loop = builder()
      .addNode("loop", async () => (await step(), {}))
      .addEdge(START, "loop")
      .addEdge("loop", "loop");
    return where === "a subgraph" ? builder().addNode("inner", loop.compile()).addEdge(START, "inner") : loop;
  };
  const config = { recursionLimit: 6 };
  const bare = vi.fn();
  await expect(looping(bare).compile().invoke({ log: [] }, config)).rejects.toThrow("Recursion limit of 6");

  const work = new Work();
  const { agent, replace } = await startPod(
    handler(looping(() => work.do(work.calls.length === 3 ? "slow" : "quick")).compile(saver()), { config }),
  );
  await agent.start("r", "work");
  await work.entered.done;
  const successor = await replace(work.release.fire);
  await expect(successor.result("r")).rejects.toThrow("Recursion limit of 6");
  expect(work.calls).toHaveLength(bare.mock.calls.length);
  expect(await successor.describe("r")).toMatchObject({ handoffs: 1 });
});

test("a command to the parent graph is not repeated by a planned stop", async () => {
  const work = new Work();
  const inner = builder()
    .addNode("slow", async () => new Command({ graph: Command.PARENT, goto: "last", update: await work.do("slow") }))
    .addEdge(START, "slow")
    .compile();
  const graph = builder()
    .addNode("inner", inner, { ends: ["last"] })
    .addNode("last", work.node("last"))
    .addEdge(START, "inner")
    .addEdge("last", END)
    .compile(saver());
  const { agent, replace } = await startPod(handler(graph));
  await agent.start("r", "work");
  await work.entered.done;
  expect(await logOf(await replace(work.release.fire), "r")).toHaveLength(3);
  expect(work.calls).toEqual(["slow", "last"]);
});

test.each(["has no checkpointer", "is part of an effect"])(
  "a subgraph that %s is one step, which a planned stop lets finish",
  async (how) => {
    const work = new Work();
    const inner = builder()
      .addSequence({ slow: work.node("slow"), last: work.node("last") })
      .addEdge(START, "slow")
      .compile(how === "has no checkpointer" ? { checkpointer: false } : {});
    const call = async () => JSON.stringify(await inner.invoke({ log: [] }));
    const graph = builder()
      .addNode(
        "outer",
        async () => JSON.parse(String(await (how === "has no checkpointer" ? call() : currentRun().effect("call", call)))) as Log,
      )
      .addEdge(START, "outer")
      .compile(saver());
    const { agent, replace } = await startPod(handler(graph));
    await agent.start("r", "work");
    await work.entered.done;
    const successor = await replace(work.release.fire);
    expect(work.calls).toEqual(["slow", "last"]);
    expect(await logOf(successor, "r")).toHaveLength(3);
    expect(work.repeats).toEqual([]);
  },
);

const toolOf = (func: () => Promise<unknown>) => new DynamicTool({ name: "tool", description: "", func });

test.each<[string, (subgraph: () => Promise<unknown>) => Promise<unknown>, number]>([
  [
    "never moves a function that called a model first",
    (subgraph) => new FakeListChatModel({ responses: ["hi"] }).invoke("hello").then(subgraph),
    1,
  ],
  [
    "never moves a function that called a tool first",
    (subgraph) =>
      toolOf(() => Promise.resolve("paid"))
        .invoke("")
        .then(subgraph),
    1,
  ],
  ["moves any other function once time is short, between two steps", (subgraph) => toolOf(subgraph).invoke(""), 2],
])("a planned stop inside a long subgraph %s", async (_, body, entries) => {
  const work = new Work();
  // These steps outlast the third of the grace that a function gets, and end well within the whole.
  const long = () => sleep(1250).then(() => work.do(`long ${work.calls.length}`));
  const inner = builder()
    .addSequence({ slow: work.node("slow"), first: long, second: long, last: work.node("last") })
    .addEdge(START, "slow")
    .compile();
  const outer = vi.fn(() => body(() => inner.invoke({ log: [] })).then(() => ({})));
  const { agent, replace } = await startPod(handler(builder().addNode("outer", outer).addEdge(START, "outer").compile(saver())), "10s");
  await agent.start("r", "work");
  await work.entered.done;
  await (await replace(work.release.fire)).result("r");
  expect([outer.mock.calls.length, work.calls]).toEqual([entries, ["slow", "long 1", "long 2", "last"]]);
});

test("a held task goes ahead if the task in flight never ends, since that may be waiting for it", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const owned = { signal: new AbortController().signal, checkpointWhileBusy: () => Promise.resolve(true) };
  const tasks = new Tasks(
    () => true,
    () => true,
  );
  const safePoints = new SafePoints(owned as unknown as Ownership, tasks, () => ({ state: "" }));
  await safePoints.admit(tasks.add("stuck:1", false));
  safePoints.markChanged();
  const held = tasks.add("held:2", false)!;
  const admitted = safePoints.admit(held);
  while (!vi.getTimerCount()) await new Promise(setImmediate);
  expect(held.waiting).toBe(true);
  vi.runAllTimers();
  await admitted;
  expect(held.waiting).toBe(false);
});

test("a checkpoint does not grow with the branches that have finished", async () => {
  const graph = builder()
    .addNode("branch", ({ log }) => (log[0] === "199" ? Promise.reject(new Error("a fault")) : {}))
    .addConditionalEdges(START, () => Array.from({ length: 200 }, (_, n) => new Send("branch", { log: [String(n)] })))
    .compile(saver());
  const agent = await startAgent(handler(graph));
  await agent.start("r", "work");
  await expect(agent.result("r")).rejects.toThrow("a fault");
  expect((await agent.stateOf("r")).length).toBeLessThan(300);
  expect((await agent.describe("r")).checkpoints).toBeLessThan(200);
});
