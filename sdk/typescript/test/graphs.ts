import { Annotation, DeltaChannel, MemorySaver } from "@langchain/langgraph";
import { expect } from "vitest";

import type { Client } from "../src/client.js";
import type { Agent } from "../src/index.js";
import { AgentdrainSaver, type Graph, type GraphOptions, type GraphResult, runGraph } from "../src/langgraph/index.js";
import type { Progress } from "../src/langgraph/progress.js";
import { Outbox } from "../src/outbox.js";
import { Ownership } from "../src/ownership.js";
import { Run } from "../src/run.js";
import type { TestAgent } from "./local.js";

export type Log = { log: string[] };

export const plain = () => Annotation<string[]>({ reducer: (log, more) => log.concat(more), default: () => [] });
const delta = () => new DeltaChannel<string[], string[]>((log, more) => log.concat(...more)) as unknown as ReturnType<typeof plain>;
export const channels = [
  ["a reducer", plain],
  ["a DeltaChannel", delta],
] as const;

export const saver = () => ({ checkpointer: new AgentdrainSaver(new MemorySaver()) });
export const handler = (graph: Graph<Log>, options?: GraphOptions) => (run: Run) => runGraph(run, graph, { log: [run.id] }, options);
export const logOf = async (agent: Agent, id: string) => (JSON.parse(String(await agent.result(id))) as GraphResult<Log>).output.log;

/** Waits until the run "r" has parked with a question about this value, and returns the question. */
export async function asked(agent: TestAgent, value: unknown) {
  const payload = JSON.stringify(value);
  const { questions } = await agent.reaches("r", {
    state: "Parked",
    questions: expect.arrayContaining([expect.objectContaining({ payload })]),
  });
  return questions!.find((question) => question.payload === payload)!;
}

export async function answer(agent: TestAgent, value: unknown, payload: string) {
  await agent.answer("r", (await asked(agent, value)).key, payload);
}

export async function eventsOf(agent: Agent) {
  const events: unknown[] = [];
  for await (const { kind, data } of agent.follow("r")) if (kind === "data") events.push(JSON.parse(String(data)));
  return events;
}

/** An owner in the thread "chat" that has lost its run and does not know. With `cutOff`, it learns at the end of its superstep. */
export function zombieRun(id: string, state: string, { cutOff = false } = {}) {
  const rootOf = (stored: string) => (JSON.parse(stored) as Progress).position[""]?.id;
  const persist = (_method: string, _path: string, { body }: { body: string }) =>
    cutOff && rootOf(body) !== rootOf(state) ? Promise.reject(new Error("cut off")) : Promise.resolve({ body: Buffer.from("continue") });
  const outbox = new Outbox(() => Promise.resolve());
  const owned = new Ownership(id, 1, { persist } as unknown as Client, outbox, new AbortController().signal, () => undefined);
  return new Run(owned, Buffer.alloc(0), Buffer.from(state), "chat", {}, undefined);
}
