import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";

import { Scope } from "./abort.js";
import type { Reply } from "./calls.js";
import { bytes, Client, duration, json, type Query, runPath, timeLimit } from "./client.js";
import { AgentdrainError, RunError } from "./errors.js";
import { follow } from "./follow.js";
import { relayEvents } from "./http.js";
import type { Abortable, Payload, RunEvent, RunInfo, RunOptions } from "./types.js";

/** These reply with 201 the first time, and with 200 to a repeat. */
const creatingVerbs = ["start", "submit", "signal", "answer"];

/** The calls that any pod may make about any run. */
export class Runs {
  protected readonly client: Client;
  protected readonly process = randomUUID();
  /** Aborts after the drain, and ends every run, stream and wait. */
  protected readonly life = new Scope();

  constructor(address: string) {
    this.client = new Client(address);
  }

  /** Runs a handler on this pod, or throws the code `refused`. A repeat is a `duplicate`, and any other use of the ID a `conflict`. */
  start(id: string, handler: string, input: Payload = "", options: RunOptions = {}): Promise<RunInfo> {
    return this.#post(id, "start", { handler, process: this.process }, input, options);
  }

  /** Is `start` for any pod. The run waits until one has room. */
  submit(id: string, handler: string, input: Payload = "", options: RunOptions = {}): Promise<RunInfo> {
    return this.#post(id, "submit", { handler }, input, options);
  }

  /** Wakes a run, now or when it parks for this name. The same name and ID with another payload is a `conflict`. */
  signal(id: string, name: string, payload: Payload = "", options: Abortable & { id?: string } = {}): Promise<RunInfo> {
    return this.#post(id, "signal", { name, id: options.id }, payload, options);
  }

  /** Answers a run's open question. One that has closed in any other way throws the code `conflict`. */
  answer(id: string, key: string, payload: Payload = "", { signal }: Abortable = {}): Promise<RunInfo> {
    return this.#post(id, "answer", {}, payload, { key, signal });
  }

  /** Ends a run, wherever it is. One that has ended keeps its outcome. */
  cancel(id: string, options: Abortable = {}): Promise<RunInfo> {
    return this.#post(id, "cancel", {}, "", options);
  }

  /** Lets a Failed or Held run go on from its last checkpoint. */
  retry(id: string, options: Pick<RunOptions, "deadlineMs" | "signal"> = {}): Promise<RunInfo> {
    return this.#post(id, "retry", {}, "", options);
  }

  async describe(id: string, { signal }: Abortable = {}): Promise<RunInfo> {
    return json(await this.client.ask("GET", runPath(id), { signal }));
  }

  /** Waits for a run to end, through handoffs and outages, and returns its result or throws a RunError. */
  async result(id: string, { signal }: Abortable = {}): Promise<Buffer> {
    try {
      // A run that succeeds within the minute takes one request.
      return (await this.#wait(runPath(id, "success", { wait: "1m" }), signal)).body;
    } catch (error) {
      if (!(error instanceof AgentdrainError && error.code === "conflict")) throw error;
    }
    let info: RunInfo;
    do info = json(await this.#wait(runPath(id, "", { wait: "1m" }), signal));
    while (!["Succeeded", "Failed", "Cancelled"].includes(info.state));
    if (info.state !== "Succeeded" && info.cause !== "HandlerFailed") throw new RunError(info);
    const { body } = await this.#wait(runPath(id, "result"), signal);
    if (info.state !== "Succeeded") throw new RunError(info, body.toString());
    return body;
  }

  /** Waits until this pod has room, and returns for how many runs. A draining pod throws the code `refused`. */
  async awaitSlots({ signal }: Abortable = {}): Promise<number> {
    for (;;) {
      const { free } = json<{ free: number }>(await this.#wait("/v1/slots?wait=1m", signal));
      if (free > 0) return free;
    }
  }

  /** Yields a run's events after a cursor, through handoffs and outages, until its end. It throws at shutdown. */
  async *follow(id: string, { after = "", signal }: Abortable & { after?: string } = {}): AsyncGenerator<RunEvent> {
    const scope = new Scope(this.life.signal, signal);
    try {
      yield* follow(this.client, id, after, scope.signal);
    } finally {
      scope.close();
    }
  }

  /** Serves a run's stream as server-sent events. The response ends at shutdown, and a browser resumes it on another pod. */
  serveEvents(request: IncomingMessage, response: ServerResponse, id: string): Promise<void> {
    const scope = new Scope(this.life.signal);
    response.once("close", () => scope.abort());
    return scope.run((signal) => relayEvents(this.client, request, response, id, signal));
  }

  #wait(path: string, caller?: AbortSignal): Promise<Reply> {
    return new Scope(this.life.signal, caller).run((signal) => this.client.persist("GET", path, { signal }));
  }

  async #post(
    id: string,
    verb: string,
    query: Query,
    input: Payload,
    { expectedMs, key, deadlineMs, trace: { traceparent, tracestate } = {}, signal }: RunOptions,
  ): Promise<RunInfo> {
    const deadline = timeLimit(deadlineMs);
    const path = runPath(id, verb, { ...query, key, deadline, traceparent, tracestate, expected: duration(expectedMs) });
    const reply = await this.client.ask("POST", path, { body: bytes(input), signal });
    const info = json<RunInfo>(reply);
    return creatingVerbs.includes(verb) ? { ...info, duplicate: reply.status === 200 } : info;
  }
}
