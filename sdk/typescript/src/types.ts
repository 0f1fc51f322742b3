/** Bytes, or text to store as UTF-8. */
export type Payload = Uint8Array | string;

export type RunState = "Pending" | "Running" | "Parked" | "Held" | "Succeeded" | "Failed" | "Cancelled";

/** Describes a run. Times are in RFC 3339. */
export interface RunInfo {
  id: string;
  handler: string;
  state: RunState;
  /** Why it is Held or Failed, or cannot start. */
  cause?: string;
  epoch: number;
  checkpoints: number;
  handoffs: number;
  crashes: number;
  /** How many steps were begun again. */
  repeated: number;
  created: string;
  /** When it entered its state. */
  since: string;
  /** Its owner, or its last. */
  pod?: string;
  key?: string;
  deadline?: string;
  /** The signal that it has parked for. */
  awaits?: string;
  /** The keys of effects that may or may not have happened. */
  unknownEffects?: string[];
  /** Its open questions, the oldest first. */
  questions?: Question[];
  /** The first 100 signals that it was sent and has not taken. */
  untakenSignals?: { name: string; id?: string }[];
  /** What came again with other content, in a run that is Held for that. */
  mismatch?: { kind: "effect" | "question"; key: string };
  /** Set by `start`, `submit`, `signal` and `answer`: true if the same request had come before, so this one changed nothing. */
  duplicate?: boolean;
}

/** An open question. Only `describe` fills `payload` and `rejected`. */
export interface Question {
  key: string;
  /** The question, as text. */
  payload?: string;
  asked: string;
  /** When it times out. */
  until?: string;
  /** Why its last answer was discarded. */
  rejected?: string;
}

export interface Timeout {
  /** Zero or less times out at once. Leave it out to wait for ever. */
  timeoutMs?: number;
}

export interface Abortable {
  signal?: AbortSignal;
}

export interface RunOptions extends Abortable {
  /** How long the run will take. A drain lets it finish in place if that fits the finish window. */
  expectedMs?: number;
  /** Its thread. Runs with one key run one at a time, in the order of their creation. */
  key?: string;
  /** Fails the run if it has not ended so long from now. */
  deadlineMs?: number;
  trace?: TraceContext;
}

/** A carrier of W3C trace context. */
export interface TraceContext {
  traceparent?: string;
  tracestate?: string;
}

/** The signal that woke a parked run. */
export interface Wake {
  name: string;
  id: string;
  payload: Buffer;
  timedOut: boolean;
}

/** An item of a run's stream. */
export interface RunEvent {
  /** The data of a `reset` is a cursor, after which events are void. That of the `end` is a RunInfo, as JSON. */
  kind: "data" | "reset" | "end";
  /** Resumes the stream after this event. */
  cursor: string;
  data: Buffer;
}

export interface EffectContext {
  /** A UUID that is the same for each attempt. */
  idempotencyKey: string;
  signal: AbortSignal;
}

export interface EffectOptions extends Abortable {
  /** The call's arguments: text, bytes or plain data. If the key comes again with others, the run is Held. */
  fingerprint?: unknown;
  /** The destination acts once on each idempotency key, so an attempt of unknown outcome is made again. */
  idempotent?: boolean;
  /** Asks the destination about an attempt of unknown outcome: its result, which may be empty, or nothing if it did not happen. */
  reconcile?: (context: EffectContext) => Promise<Payload | null | undefined> | Payload | null | undefined;
  /** Aborts the call's signal after so long. A draining pod with less time left does not begin it. */
  withinMs?: number;
}
