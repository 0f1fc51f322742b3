import { Command, INTERRUPT, isInterrupted, type LangGraphRunnableConfig } from "@langchain/langgraph";

import { Scope } from "../abort.js";
import type { Run } from "../run.js";
import { Lineage, lineages, type Position, type Progress } from "./lineage.js";
import { AgentdrainSaver } from "./saver.js";

export { AgentdrainSaver, type Position };

/** What `runGraph` needs of a compiled graph. */
export interface Graph<Input> {
  checkpointer?: unknown;
  interruptBefore?: unknown;
  interruptAfter?: unknown;
  invoke(input: Input, config: object): Promise<unknown>;
}

export interface GraphOptions {
  /** Passed to the graph, with `thread_id` and `durability` replaced. */
  config?: LangGraphRunnableConfig;
  /** The signal that answers an interrupt. The default is "resume". */
  signalName?: string;
  /** Where the thread goes on from if the ledger has no earlier turn of it. */
  from?: Position;
}

/** A run's result, as JSON. The thread's next turn starts from its position. */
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

function parseOrText(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return payload.toString();
  }
}

function readProgress(stored: Buffer, what: string): Progress {
  const progress = parseOrText(stored) as Partial<Progress> | null;
  if (!progress?.position) throw new Error(`${what} has no position, so it did not come from runGraph`);
  return progress as Progress;
}

async function startingPoint(run: Run, from: Position): Promise<Progress> {
  if (run.state) return readProgress(run.state, "the run's checkpoint");
  const previous = run.key === undefined ? undefined : await run.previous();
  return previous ? readProgress(previous, "the result of the thread's last turn") : { position: from };
}

function check(graph: Graph<never>): void {
  if (!(graph.checkpointer instanceof AgentdrainSaver)) throw new Error("compile the graph with checkpointer: new AgentdrainSaver(yours)");
  // LangGraph takes any resumption for leave to pass a breakpoint, and a handoff is one.
  if ([graph.interruptBefore, graph.interruptAfter].flat().some(Boolean)) {
    throw new Error("a handoff could skip interruptBefore or interruptAfter: call interrupt() in a node instead");
  }
}

/**
 * Runs a graph as a run, from `input` or from where it stood, and returns a GraphResult for the handler to return.
 * The thread is the run's key, or else its ID. An interrupt is emitted as an event, and parks the run.
 */
export async function runGraph<Input>(run: Run, graph: Graph<Input>, input: NoInfer<Input>, options: GraphOptions = {}): Promise<string> {
  const { config, signalName = "resume", from = {} } = options;
  check(graph);
  const { position, interrupt } = await startingPoint(run, from);
  const lineage = new Lineage(run, run.key ?? run.id, position);
  let next: unknown = run.state ? null : input;
  if (run.wokenBy && interrupt) next = new Command({ resume: { [interrupt]: parseOrText(run.wokenBy.payload) } });

  const configurable = { ...config?.configurable, thread_id: lineage.thread };
  const output = await new Scope(run.signal, config?.signal).run((signal) =>
    lineages.run(lineage, () => graph.invoke(next as Input, { ...config, configurable, signal, durability: "sync" })),
  );
  if (isInterrupted(output)) {
    const [first] = output[INTERRUPT];
    await run.emit(JSON.stringify({ interrupt: first }));
    return lineage.park(first?.id, signalName);
  }
  return JSON.stringify({ output, position: lineage.position } satisfies GraphResult);
}
