import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { Calls, maxCall, type Reply } from "./calls.js";
import { AgentdrainError, type ErrorCode, hasCode, notASidecar, unreachable } from "./errors.js";
import type { Abortable, Payload } from "./types.js";

const runs = "/v1/runs/";
const firstBackoffMs = 10;
const maxBackoffMs = 250;
/** How long a call that is not an owner's write goes on trying. */
const patienceMs = 10_000;
/** Above this size, the sidecar gets its chance to refuse a body before it is sent. */
const askFirst = 1 << 20;

export type Query = Record<string, string | number | undefined>;

export interface Call extends Abortable {
  body?: Payload;
  headers?: Record<string, string>;
}

type Method = "GET" | "POST";

export function runPath(id: string, verb = "", query: Query = {}): string {
  if (!id) throw new AgentdrainError("invalid", "the run ID is empty");
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  // An ID of dots must reach the sidecar, to be refused by name.
  return `${runs}${encodeURIComponent(id).replaceAll(".", "%2E")}${verb && "/"}${verb}?${search.toString()}`;
}

export function duration(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : `${Math.ceil(ms)}ms`;
}

/** To the sidecar a limit of zero is none. Here it is one that has passed, and undefined or Infinity is none. */
export function effectiveMs(ms: number | undefined): number | undefined {
  return ms === undefined || ms === Infinity ? undefined : Math.max(ms, 1);
}

/** A timeout or a deadline, as a parameter. */
export function timeLimit(ms: number | undefined): string | undefined {
  return duration(effectiveMs(ms));
}

/** It copies, so that a repeated request has the same body whatever the caller does meanwhile. */
export function bytes(payload: Payload): Buffer {
  if (typeof payload !== "string" && !(payload instanceof Uint8Array)) {
    throw new TypeError(`a payload must be a string or a Uint8Array, not ${typeof payload}: use JSON.stringify`);
  }
  return Buffer.from(payload);
}

export function json<T>(reply: Reply): T {
  return JSON.parse(reply.body.toString()) as T;
}

async function readAll(response: http.IncomingMessage): Promise<Reply> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of response) chunks.push(chunk as Buffer);
  } catch (error) {
    throw unreachable(error);
  }
  return {
    status: response.statusCode ?? 500,
    idempotencyKey: String(response.headers["idempotency-key"] ?? "-"),
    body: Buffer.concat(chunks),
  };
}

function refusal(reply: Reply): AgentdrainError {
  try {
    const { code, message, expired } = json<{ code: ErrorCode; message: string; expired?: boolean }>(reply);
    return new AgentdrainError(expired ? "expired" : code, message, reply.status);
  } catch {
    return notASidecar(reply.status);
  }
}

/** Repeats an attempt while it finds the sidecar or the ledger unavailable. */
export async function retry<T>(attempt: () => Promise<T>, signal?: AbortSignal, limitMs = Infinity): Promise<T> {
  const end = performance.now() + limitMs;
  for (let backoff = firstBackoffMs; ; backoff = Math.min(2 * backoff, maxBackoffMs)) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (!hasCode(error, "unavailable") || performance.now() > end) throw error;
    }
    await sleep(backoff, undefined, { signal }).catch(() => undefined);
  }
}

/** Speaks the loopback protocol. Every request in it may be repeated. */
export class Client {
  readonly #base: URL;
  // Unlike the global one, an agent of our own never has a proxy.
  readonly #pool = new http.Agent({ keepAlive: true, maxFreeSockets: 1024, noDelay: true });
  #calls?: Calls;

  constructor(address: string) {
    this.#base = new URL(`http://${address}`);
  }

  /** Ends the call stream. A later call opens another. */
  close(): void {
    this.#calls?.close();
  }

  /** Makes one request, and returns a response that succeeded. */
  async open(method: Method, path: string, { body = "", headers, signal }: Call): Promise<http.IncomingMessage> {
    const length = Buffer.byteLength(body);
    const request = http.request(this.#base, {
      method,
      path,
      agent: this.#pool,
      headers: { ...headers, "Agentdrain-Protocol": "1", "Content-Length": length, ...(length > askFirst && { Expect: "100-continue" }) },
    });
    const abort = (): void => void request.destroy();
    signal?.addEventListener("abort", abort);
    request.once("close", () => signal?.removeEventListener("abort", abort));
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      request.once("response", resolve).on("error", (error) => reject(unreachable(error)));
      if (length > askFirst) request.once("continue", () => request.end(body));
      else request.end(body);
    });
    if (!request.writableEnded) response.once("end", abort);
    if ((response.statusCode ?? 500) >= 300) throw refusal(await readAll(response));
    return response;
  }

  /** Makes a request until it is answered or its signal aborts. */
  persist(method: Method, path: string, call: Call, limitMs?: number): Promise<Reply> {
    return retry(() => this.#once(method, path, call), call.signal, limitMs);
  }

  /** Is persist for a caller who has a caller of its own, and so gives up. */
  ask(method: Method, path: string, call: Call): Promise<Reply> {
    return this.persist(method, path, call, patienceMs);
  }

  async #once(method: Method, path: string, call: Call): Promise<Reply> {
    const { body = "", signal } = call;
    const framed = method === "POST" && path.startsWith(runs) && path.length + Buffer.byteLength(body) <= maxCall;
    if (!framed) return readAll(await this.open(method, path, call));
    if (!this.#calls || this.#calls.closed) this.#calls = new Calls(this.#base);
    const reply = await this.#calls.call(path, body, signal);
    if (reply.status >= 300) throw refusal(reply);
    return reply;
  }
}
