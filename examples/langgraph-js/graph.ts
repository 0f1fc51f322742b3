// A plain LangGraph graph, which knows nothing of agentdrain. It takes `steps` one-second steps.
import { setTimeout as sleep } from "node:timers/promises";

import { Annotation, END, type LangGraphRunnableConfig, START, StateGraph } from "@langchain/langgraph";

const State = Annotation.Root({
  steps: Annotation<number>,
  notes: Annotation<number[]>({ reducer: (notes, more) => notes.concat(more), default: () => [] }),
});

/** With WITNESS_URL set, what was lost or repeated can be counted from outside. */
async function tellWitness(run: string, step: number, at: string): Promise<void> {
  if (!process.env.WITNESS_URL) return;
  await fetch(`${process.env.WITNESS_URL}/step?${new URLSearchParams({ run, step: String(step), at }).toString()}`);
}

/** Stands for a call to a model or a tool. */
async function work({ notes }: typeof State.State, { configurable, signal }: LangGraphRunnableConfig): Promise<typeof State.Update> {
  const thread = configurable?.thread_id as string;
  await tellWitness(thread, notes.length, "start");
  await sleep(1000, undefined, { signal });
  await tellWitness(thread, notes.length, "end");
  return { notes: [notes.length] };
}

export const builder = new StateGraph(State)
  .addNode("think", work)
  .addNode("act", work)
  .addEdge(START, "think")
  .addConditionalEdges("think", ({ notes, steps }) => (notes.length < steps ? "act" : END))
  .addConditionalEdges("act", ({ notes, steps }) => (notes.length < steps ? "think" : END));
