import type { IncomingMessage } from "node:http";

import { type Client, retry, runPath } from "./client.js";
import type { RunEvent } from "./types.js";

/** Yields the whole frames of a stream, until it ends or breaks. */
async function* frames(stream: IncomingMessage): AsyncGenerator<RunEvent> {
  let unread = Buffer.alloc(0);
  try {
    for await (const chunk of stream) {
      unread = Buffer.concat([unread, chunk as Buffer]);
      for (let start; (start = unread.indexOf("\n") + 1) > 0;) {
        const [kind, cursor = "", length] = unread.toString("latin1", 0, start - 1).split(" ");
        const end = start + Number(length);
        if (!(end <= unread.length)) break;
        yield { kind: kind as RunEvent["kind"], cursor, data: unread.subarray(start, end) };
        unread = unread.subarray(end);
      }
    }
  } catch {
    // The caller resumes from its cursor.
  }
}

export async function* follow(client: Client, id: string, after: string, signal: AbortSignal): AsyncGenerator<RunEvent> {
  for (;;) {
    const stream = await retry(() => client.open("GET", runPath(id, "events", { after }), { signal }), signal);
    for await (const event of frames(stream)) {
      after = event.cursor;
      yield event;
      if (event.kind === "end") return;
    }
  }
}
