import { isCommand, isInterrupted, type LangGraphRunnableConfig } from "@langchain/langgraph";

import { Scope } from "../abort.js";
import type { Run } from "../run.js";
import { Lineage, lineages } from "./lineage.js";
import { forNextTurn, type Position, startingPoint } from "./progress.js";
import { AgentdrainSaver } from "./saver.js";
import { TaskWatcher } from "./tasks.js";

export { AgentdrainSaver, type Position };

interface Breakpoints {
  interruptBefore?: unknown;
  interruptAfter?: unknown;
}

/** What `runGraph` needs of a compiled graph. */
export interface Graph<Input> extends Breakpoints {
  checkpointer?: unknown;
  getSubgraphs?(namespace: undefined, recurse: boolean): Iterable<[string, Breakpoints]>;
  invoke(input: Input, config: object): Promise<unknown>;
}

export interface GraphOptions {
  /** Passed to the graph, with `thread_id` and `durability` replaced. */
  config?: LangGraphRunnableConfig;
  /** The signal that may stand for an answer. The default is "resume". */
  signalName?: string;
  /** Where the thread goes on from if the ledger has no earlier turn of it. */
  from?: Position;
}

/** A run's result, as JSON. Its position is where the thread stood at the end of the turn. */
export interface GraphResult<Output = unknown> {
  output: Output;
  position: Position;
}

/** The run that a node is part of, for its effects and events. */
export function currentRun(): Run {
  const lineage = lineages.getStore();
  if (!lineage) throw new Error("currentRun was called outside runGraph");
  return lineage.run;
}

/** LangGraph takes any resumption for leave to pass a breakpoint, and a handoff is one. */
function breakpointError(): Error {
  return new Error("a handoff could skip interruptBefore or interruptAfter: call interrupt() in a node instead");
}

function check(graph: Graph<never>, config: object): AgentdrainSaver {
  if (!(graph.checkpointer instanceof AgentdrainSaver)) throw new Error("compile the graph with checkpointer: new AgentdrainSaver(yours)");
  const subgraphs = [...(graph.getSubgraphs?.(undefined, true) ?? [])].map(([, subgraph]) => subgraph);
  for (const { interruptBefore, interruptAfter } of [graph, config as Breakpoints, ...subgraphs]) {
    if ([interruptBefore, interruptAfter].flat().some(Boolean)) throw breakpointError();
  }
  return graph.checkpointer;
}

/** Opens the graph's questions, and returns once it has something to do. Otherwise the run parks. */
async function awaitWork(lineage: Lineage, signalName: string): Promise<void> {
  const { interrupts, safePoints } = lineage;
  for (;;) {
    // A successor must ask each question in the same words, so they are stored first.
    await safePoints.store();
    const { answered, announced } = await interrupts.ask(signalName);
    if (announced) safePoints.markChanged();
    await safePoints.store();
    if (answered || !lineage.blocked) return;
    await interrupts.park();
  }
}

/** Invokes the graph once. Whether that returns or throws, its progress is stored. */
async function invoke(lineage: Lineage, graph: Graph<unknown>, input: unknown, config: LangGraphRunnableConfig): Promise<unknown> {
  const { run, owned, tasks, safePoints } = lineage;
  const watcher = new TaskWatcher(tasks, owned, (task) => safePoints.admit(task));
  const { callbacks: given = [] } = config;
  const callbacks = Array.isArray(given) ? [...given, watcher] : given.copy([watcher]);
  const configurable = { ...config.configurable, thread_id: lineage.thread };
  try {
    return await new Scope(run.signal, config.signal).run((signal) =>
      lineages.run(lineage, () => graph.invoke(input, { ...config, callbacks, configurable, signal, durability: "sync" })),
    );
  } finally {
    await safePoints.settle();
  }
}

/**
 * Runs a graph as a run, from `input` or from where it stood, and returns a GraphResult for the handler to return.
 * The thread is the run's key, or else its ID. Each interrupt is one of the run's questions.
 */
export async function runGraph<Input>(run: Run, graph: Graph<Input>, input: NoInfer<Input>, options: GraphOptions = {}): Promise<string> {
  const { config = {}, signalName = "resume", from = {} } = options;
  const { inner } = check(graph, config);
  const progress = await startingPoint(run, from);
  const lineage = new Lineage(run, graph, inner, progress);
  const { interrupts, heads } = lineage;
  if (progress.interrupt && run.wokenBy) await lineage.takeSignal(progress.interrupt, run.wokenBy.payload);
  await lineage.catchUp("");

  for (;;) {
    await awaitWork(lineage, signalName);
    const next = lineage.started ? interrupts.resume() : input;
    // Such an input makes no checkpoint of its own.
    if (next === null || isCommand(next)) lineage.started = true;
    lineage.blocked = false;
    try {
      const output = await invoke(lineage, graph, next, config);
      interrupts.keepSurfaced();
      if (!interrupts.questions.length) {
        if (isInterrupted(output) && !output.__interrupt__.length) throw breakpointError();
        return JSON.stringify({ output, position: forNextTurn(heads.position) } satisfies GraphResult);
      }
    } catch (error) {
      if (run.signal.aborted || config.signal?.aborted || !(await interrupts.reopenRejected(error))) throw error;
    }
    lineage.blocked = true;
    heads.restartCounts();
    lineage.safePoints.markChanged();
  }
}
