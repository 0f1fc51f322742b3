import { setMaxListeners } from "node:events";

/** Aborts with any of its parents. Unlike AbortSignal.any, it leaves nothing on them once closed. */
export class Scope extends AbortController {
  readonly #parents: AbortSignal[];
  readonly #follow = (): void => {
    const parent = this.#parents.find((signal) => signal.aborted);
    if (parent) this.abort(parent.reason);
  };

  constructor(...parents: (AbortSignal | undefined)[]) {
    super();
    setMaxListeners(0, this.signal);
    this.#parents = parents.filter((parent) => parent !== undefined);
    for (const parent of this.#parents) parent.addEventListener("abort", this.#follow);
    this.#follow();
  }

  close(): void {
    for (const parent of this.#parents) parent.removeEventListener("abort", this.#follow);
  }

  /** Does some work under the scope, and closes it. A limit of 0 is none. */
  async run<T>(work: (signal: AbortSignal) => Promise<T> | T, limitMs = 0): Promise<T> {
    const expire = (): void => this.abort(new DOMException(`timed out after ${Math.round(limitMs)} ms`, "TimeoutError"));
    const timer = limitMs > 0 ? setTimeout(expire, limitMs) : undefined;
    try {
      return await work(this.signal);
    } finally {
      clearTimeout(timer);
      this.close();
    }
  }
}

/** Stops waiting for a promise when the signal aborts, and throws the reason. */
export function until<T>(signal: AbortSignal, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.finally(() => signal.removeEventListener("abort", abort)).then(resolve, reject);
  });
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener("abort", () => resolve(), { once: true });
  });
}

export class Latch {
  fired = false;
  fire!: () => void;
  readonly done = new Promise<void>((resolve) => {
    this.fire = () => {
      this.fired = true;
      resolve();
    };
  });
}
