import { Scope } from "./abort.js";
import { bytes, effectiveMs, timeLimit } from "./client.js";
import { NotDone } from "./errors.js";
import { digest } from "./fingerprint.js";
import type { Ownership } from "./ownership.js";
import { Questions } from "./questions.js";
import type { EffectContext, EffectOptions, Payload, Timeout, TraceContext, Wake } from "./types.js";

const longestMessage = 64 << 10;

/** Returning nothing gives an empty payload. */
type Outcome = Promise<Payload | void> | Payload | void;

/** Does a run's work, from its input or its last checkpoint, and returns its result. An error fails that run alone. */
export type Handler = (run: Run) => Outcome;

/** What the sidecar says of a run that it gives us. */
export interface Grant {
  handler: string;
  checkpoints?: number;
  key?: string;
  trace?: TraceContext;
  signal?: { name: string; id?: string; timedOut?: boolean };
}

/** Gives the SDK's framework wrappers the writes that a handler has no need of. The package does not export it. */
export let ownershipOf: (run: Run) => Ownership;

/** A run that this process owns. Once it has left, its methods throw Stopped. */
export class Run {
  readonly id: string;
  /** Rises each time that the run gets an owner. */
  readonly epoch: number;
  /** Aborts when the run is no longer here, with a Stopped as its reason. */
  readonly signal: AbortSignal;
  readonly #owned: Ownership;
  readonly #questions: Questions;

  static {
    ownershipOf = (run) => run.#owned;
  }

  constructor(
    owned: Ownership,
    readonly input: Buffer,
    /** The last checkpoint when the handler was called, if there was one. */
    readonly state: Buffer | undefined,
    /** The run's thread, if it has one. */
    readonly key: string | undefined,
    /** The trace context that it was created with. */
    readonly trace: TraceContext,
    /** What woke the run, if `state` is that of a park. */
    readonly wokenBy: Wake | undefined,
  ) {
    this.#owned = owned;
    this.#questions = new Questions(owned);
    this.id = owned.run;
    this.epoch = owned.epoch;
    this.signal = owned.signal;
  }

  /** Stores what a successor would need, and resolves once that is on disk. With the ledger down, it waits. */
  async checkpoint(state: Payload): Promise<void> {
    await this.#owned.checkpoint(bytes(state));
  }

  /** Stores the state and frees the pod. It always throws. A signal of this name, or the timeout, calls the handler again. */
  async park(state: Payload, name: string, { timeoutMs }: Timeout = {}): Promise<never> {
    const body = bytes(state);
    await this.#owned.flush();
    await this.#owned.write("park", { name, timeout: timeLimit(timeoutMs) }, body, "parked");
    throw this.signal.reason;
  }

  /**
   * Returns the answer to a question, or undefined if it timed out. While it is open, the run parks and this throws.
   * The handler is then called again from the last checkpoint, and must ask the same question under that key.
   */
  ask(key: string, question: Payload, timeout: Timeout = {}): Promise<Buffer | undefined> {
    return this.#questions.ask(key, question, timeout);
  }

  /** Discards an answer that cannot be used, and opens its question again. The run's description shows the reason. */
  reopen(key: string, reason: string, timeout: Timeout = {}): Promise<void> {
    return this.#questions.reopen(key, reason, timeout);
  }

  /** Appends to the run's stream. It waits only for room in a buffer; the next checkpoint covers the event. */
  emit(data: Payload): Promise<void> {
    const emitted = this.#owned.emit(data);
    // A token callback seldom awaits, and a run that has left must not end the process.
    emitted.catch(() => undefined);
    return emitted;
  }

  /** The result of the last run in this one's thread to succeed. If retention has removed it, this throws the code `expired`. */
  previous(): Promise<Buffer | undefined> {
    return this.#owned.find("previous");
  }

  /**
   * Calls `perform` once for a key, however often the step is repeated: a repeat gets the stored result.
   * If an attempt's outcome is unknown, and no option says how to recover, the run is Held for an operator.
   */
  async effect(key: string, perform: (context: EffectContext) => Outcome, options: EffectOptions = {}): Promise<Buffer> {
    const { idempotent, reconcile, withinMs, fingerprint } = options;
    const recovery = reconcile ? "reconcile" : idempotent ? "idempotent" : undefined;
    const query = { key, recovery, fingerprint: digest(fingerprint), duration: timeLimit(withinMs) };
    const intent = await this.#owned.writePatiently("intent", query, "", options.signal);
    const verdict = intent.body.toString();
    if (verdict === "replay") return this.#owned.read("receipt", { key });
    const call = async (signal: AbortSignal): Promise<Buffer> => {
      const context = { idempotencyKey: intent.idempotencyKey, signal };
      const found = verdict === "reconcile" ? await reconcile?.(context) : undefined;
      return bytes(found ?? (await perform(context)) ?? "");
    };
    try {
      const result = await this.#owned.asEffect(() => new Scope(this.signal, options.signal).run(call, effectiveMs(withinMs)));
      await this.#owned.write("receipt", { key }, result, "ended");
      return result;
    } catch (error) {
      await this.#owned.write("receipt", { key, outcome: error instanceof NotDone ? "not-done" : "unknown" }, "", "ended");
      throw error;
    }
  }
}

async function load(owned: Ownership, { checkpoints, key, trace, signal }: Grant): Promise<Run> {
  const input = await owned.read("input");
  const state = checkpoints ? await owned.read("state") : undefined;
  let wake: Wake | undefined;
  if (signal) {
    const { name, id = "", timedOut = false } = signal;
    wake = { name, id, timedOut, payload: timedOut ? Buffer.alloc(0) : await owned.read("signal", { name, id }) };
  }
  return new Run(owned, input, state, key || undefined, trace ?? {}, wake);
}

/** Calls the handler and stores its outcome, unless the run has left meanwhile. */
export async function execute(owned: Ownership, grant: Grant, handler: Handler): Promise<void> {
  try {
    const result = bytes((await handler(await load(owned, grant))) ?? "");
    await owned.flush();
    await owned.write("succeed", {}, result, "ended");
  } catch (error) {
    if (!owned.signal.aborted) owned.log(`agentdrain: run ${JSON.stringify(owned.run)} failed`, error);
    await owned.flush().catch(() => undefined);
    await owned.write("fail", {}, bytes(String(error)).subarray(0, longestMessage), "ended");
  }
}
