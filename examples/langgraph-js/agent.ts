// Serves graph.ts, with its checkpoints in the Postgres at DATABASE_URL.
//
//   POST /runs/{id}?steps=N  starts a run and returns at once
//   GET  /runs/{id}          describes it, from any pod
//   GET  /runs/{id}/result   waits for its result
//   GET  /ready
//
// To make one file of it: sdk/typescript/check bundle examples/langgraph-js/agent.ts bin/agent.mjs
import { createServer, type IncomingMessage } from "node:http";

import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { Agent, AgentdrainError, writeError } from "agentdrain";
import { AgentdrainSaver, runGraph } from "agentdrain/langgraph";

import { builder } from "./graph.js";

if (!process.env.DATABASE_URL) throw new Error("set DATABASE_URL to a Postgres connection string");
const postgres = PostgresSaver.fromConnString(process.env.DATABASE_URL);
await postgres.setup();
const graph = builder.compile({ checkpointer: new AgentdrainSaver(postgres) });

const agent = new Agent();
agent.onShutdown("Postgres", () => postgres.end());
agent.handle("graph", (run) => {
  const steps = Number(run.input.toString());
  return runGraph(run, graph, { steps }, { config: { recursionLimit: steps + 1 } });
});

async function answer({ method, url = "" }: IncomingMessage): Promise<Buffer | string> {
  const { pathname, searchParams } = new URL(url, "http://agent");
  if (pathname === "/ready") return "{}";
  const [, id, result] = /^\/runs\/([^/]+)(\/result)?$/.exec(pathname)?.map((part = "") => decodeURIComponent(part)) ?? [];
  if (!id) throw new AgentdrainError("not_found", "no such route");
  if (result) return agent.result(id);
  if (method !== "POST") return JSON.stringify(await agent.describe(id));
  const steps = searchParams.get("steps") ?? process.env.STEPS ?? "20";
  if (!/^[1-9]\d{0,5}$/.test(steps)) throw new AgentdrainError("invalid", "steps must be a number from 1 to 999999");
  return JSON.stringify(await agent.start(id, "graph", steps));
}

const server = createServer((request, response) => {
  answer(request).then(
    (body) => response.setHeader("Content-Type", "application/json").end(body),
    (error) => writeError(response, error),
  );
});
agent.manage(server.listen(8080));
await agent.serve();
