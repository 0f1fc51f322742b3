import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";

import { type Client, retry, runPath } from "./client.js";
import { AgentdrainError } from "./errors.js";

/** Answers a request with an error. A draining or full pod gives 503 with Retry-After, and hangs up so that the retry finds another. */
export function writeError(response: ServerResponse, error: unknown): void {
  const status = error instanceof AgentdrainError ? error.status : 500;
  response.writeHead(status, {
    "Content-Type": "text/plain; charset=utf-8",
    "X-Content-Type-Options": "nosniff",
    ...(status === 503 && { "Retry-After": "1", Connection: "close" }),
  });
  response.end(`${String(error)}\n`);
}

export async function relayEvents(
  client: Client,
  request: IncomingMessage,
  response: ServerResponse,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  const after = request.headers["last-event-id"]?.toString() ?? new URLSearchParams(request.url?.split("?")[1]).get("after") ?? "";
  let stream: IncomingMessage | undefined;
  try {
    // A browser never reconnects after an error status, so an outage is waited out.
    stream = await retry(
      () => client.open("GET", runPath(id, "events", { after }), { signal, headers: { Accept: "text/event-stream" } }),
      signal,
    );
  } catch (error) {
    if (!signal.aborted) return writeError(response, error);
  }
  response.writeHead(200, {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
    Connection: "close",
  });
  response.flushHeaders();
  if (stream) await pipeline(stream, response, { end: false, signal }).catch(() => undefined);
  response.end();
}
