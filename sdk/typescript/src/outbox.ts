import { Latch } from "./abort.js";
import type { ErrorCode } from "./errors.js";

/** A batch takes events until it is this large, and so stays under the protocol's limit. */
const fullBatch = 512 << 10;

export interface RefusedEvents {
  run: string;
  epoch: number;
  code: ErrorCode;
  message: string;
}

export class Batch {
  readonly frames: Buffer[] = [];
  size = 0;
  /** Fires when no full batch waits ahead of it. */
  readonly room = new Latch();
  readonly stored = new Latch();
}

/** Sends the events of all the process's runs, one request at a time. What is emitted meanwhile travels together. */
export class Outbox {
  readonly #waiting: Batch[] = [];
  readonly #send: (frames: Buffer) => Promise<void>;
  #sending = false;

  /** `send` must not reject. */
  constructor(send: (frames: Buffer) => Promise<void>) {
    this.#send = send;
  }

  /** Takes the event at once, so that order holds even for a caller who does not wait for room. */
  add(header: string, data: Buffer): Batch {
    let batch = this.#waiting.at(-1);
    if (!batch || batch.size >= fullBatch) this.#waiting.push((batch = new Batch()));
    batch.frames.push(Buffer.from(header), data);
    batch.size += header.length + data.length;
    this.#waiting[0]?.room.fire();
    if (!this.#sending) void this.#sendAll();
    return batch;
  }

  async #sendAll(): Promise<void> {
    this.#sending = true;
    for (let batch; (batch = this.#waiting.shift());) {
      this.#waiting[0]?.room.fire();
      await this.#send(Buffer.concat(batch.frames.splice(0)));
      batch.stored.fire();
    }
    this.#sending = false;
  }
}
