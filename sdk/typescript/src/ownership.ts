import { Scope, until } from "./abort.js";
import type { Reply } from "./calls.js";
import { bytes, type Client, type Query, runPath } from "./client.js";
import { AgentdrainError, hasCode, Stopped, type StopReason } from "./errors.js";
import type { Batch, Outbox, RefusedEvents } from "./outbox.js";
import type { Payload } from "./types.js";

const maxEvent = 1 << 20;

/** One epoch of one run: its writes in order, its events, and its end. */
export class Ownership {
  readonly #scope: Scope;
  #writing: Promise<unknown> = Promise.resolve();
  #seq = 0;
  #emitted = 0;
  #lastBatch?: Batch;
  #refused?: AgentdrainError;
  #refusalReported = false;

  constructor(
    readonly run: string,
    readonly epoch: number,
    private readonly client: Client,
    private readonly outbox: Outbox,
    life: AbortSignal,
  ) {
    this.#scope = new Scope(life);
  }

  get signal(): AbortSignal {
    return this.#scope.signal;
  }

  stop(reason: StopReason): void {
    this.#scope.abort(new Stopped(reason));
    this.#scope.close();
  }

  async read(part: string, query?: Query): Promise<Buffer> {
    return (await this.client.persist("GET", runPath(this.run, part, query), { signal: this.signal })).body;
  }

  /** If the verdict is "stop", the run is over here, for the reason given. Only the run's own end abandons a write. */
  write(verb: string, query: Query, body: Payload, stopped: StopReason): Promise<Reply> {
    const written = this.#writing.then(async () => {
      const path = runPath(this.run, verb, { ...query, epoch: this.epoch, seq: ++this.#seq });
      try {
        const reply = await this.client.persist("POST", path, { body, signal: this.signal });
        if (reply.body.toString() !== "stop") return reply;
        this.stop(stopped);
      } catch (error) {
        if (!hasCode(error, "fenced")) throw error;
        this.stop("fenced");
      }
      throw this.signal.reason;
    });
    this.#writing = written.catch(() => undefined);
    return written;
  }

  async emit(payload: Payload): Promise<void> {
    const data = bytes(payload);
    if (data.length > maxEvent) throw new AgentdrainError("too_large", `an event may have ${maxEvent} bytes`);
    this.signal.throwIfAborted();
    if (this.#refused) throw this.#refused;
    this.#lastBatch = this.outbox.add(`${encodeURIComponent(this.run)} ${this.epoch} ${++this.#emitted} ${data.length}\n`, data);
    if (!this.#lastBatch.room.fired) await until(this.signal, this.#lastBatch.room.done);
  }

  /** Waits until the run's events are on disk, and reports their loss once. */
  async flush(): Promise<void> {
    if (this.#lastBatch) await until(this.signal, this.#lastBatch.stored.done);
    if (this.#refused && !this.#refusalReported) {
      this.#refusalReported = true;
      throw this.#refused;
    }
  }

  refuseEvents({ code, message }: RefusedEvents): void {
    if (code === "fenced") this.stop("fenced");
    else this.#refused ??= new AgentdrainError(code, message);
  }
}
