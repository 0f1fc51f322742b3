import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";

import { Scope, until } from "./abort.js";
import type { Reply } from "./calls.js";
import { bytes, type Client, type Query, runPath } from "./client.js";
import { AgentdrainError, hasCode, Stopped, type StopReason } from "./errors.js";
import type { Log } from "./log.js";
import type { Batch, Outbox, RefusedEvents } from "./outbox.js";
import type { Payload } from "./types.js";

const maxEvent = 1 << 20;
const pollMs = 50;

/** The effect whose call the running code is part of. Work that the call leaves behind still sees it after it has ended. */
const effects = new AsyncLocalStorage<{ owned: Ownership; ended: boolean }>();

/** The pause after the verdict "wait". */
export function pause(): Promise<void> {
  return sleep(pollMs);
}

/** What a framework's checkpoint says of where it stands. */
export interface Place {
  bookmark?: string;
  /** It is inside a larger step, whose beginning a move would repeat. */
  nested?: boolean;
}

function saysWait(reply: Reply): boolean {
  return reply.body.toString() === "wait";
}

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
    readonly log: Log,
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

  /** Is `read` for a part that the run may not have. */
  async find(part: string): Promise<Buffer | undefined> {
    try {
      return await this.read(part);
    } catch (error) {
      if (hasCode(error, "not_found")) return undefined;
      throw error;
    }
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

  /** Repeats a write while its verdict is "wait". Other writes get through meanwhile. */
  async writePatiently(verb: string, query: Query, body: Payload, caller?: AbortSignal): Promise<Reply> {
    for (;;) {
      caller?.throwIfAborted();
      const reply = await this.write(verb, query, body, "fenced");
      if (!saysWait(reply)) return reply;
      await pause();
    }
  }

  /** Stores the state. If the run must move, it waits for the effects in flight, and then throws. */
  async checkpoint(state: Payload, { bookmark, nested }: Place = {}): Promise<void> {
    // Inside an effect, it would wait for itself.
    const mayWait = this.insideEffect ? undefined : "true";
    await this.flush();
    let reply = await this.write("checkpoint", { bookmark, mayWait, nested: nested ? "true" : undefined }, state, "handed_off");
    while (saysWait(reply)) {
      await pause();
      reply = await this.write("yield", {}, "", "handed_off");
    }
  }

  /** Stores the state while other steps are in flight, so the run stays. It returns whether the run must move once they end. */
  async checkpointWhileBusy(state: Payload, { bookmark, nested }: Place): Promise<boolean> {
    await this.flush();
    return saysWait(await this.write("checkpoint", { bookmark, busy: "true", nested: nested ? "true" : undefined }, state, "handed_off"));
  }

  get insideEffect(): boolean {
    const effect = effects.getStore();
    return effect?.owned === this && !effect.ended;
  }

  /** Makes an effect's call, during which `insideEffect` is true. */
  async asEffect<T>(call: () => Promise<T>): Promise<T> {
    const effect = { owned: this, ended: false };
    try {
      return await effects.run(effect, call);
    } finally {
      effect.ended = true;
    }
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
