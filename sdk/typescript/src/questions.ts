import { setImmediate as nextTurn } from "node:timers/promises";

import { bytes, timeLimit } from "./client.js";
import { type Ownership, pause } from "./ownership.js";
import type { Payload, Timeout } from "./types.js";

const longestReason = 1 << 10;

/** Where a question stands: its answer, if it has one. */
export type Standing = Buffer | "open" | "timed-out";

/** The questions of one run. */
export class Questions {
  readonly #opening = new Set<Promise<Standing>>();

  constructor(private readonly owned: Ownership) {}

  /** Returns the answer, or undefined after a timeout. While there is neither, it parks the run. */
  async ask(key: string, question: Payload, timeout: Timeout): Promise<Buffer | undefined> {
    const body = bytes(question);
    for (;;) {
      const opening = this.open(key, body, timeout);
      this.#opening.add(opening);
      const standing = await opening.finally(() => this.#opening.delete(opening));
      if (standing !== "open") return standing === "timed-out" ? undefined : standing;
      await this.#letOthersOpen();
      await this.awaitAnswer();
    }
  }

  /** Opens a question, unless the run has asked it before. `signal` names the signal that may stand for its answer. */
  async open(key: string, question: Payload, { timeoutMs, signal }: Timeout & { signal?: string }): Promise<Standing> {
    const reply = await this.owned.writePatiently("ask", { key, signal, timeout: timeLimit(timeoutMs) }, question);
    const verdict = reply.body.toString();
    return verdict === "answered" ? this.owned.read("answer", { key }) : (verdict as Standing);
  }

  /** Parks the run, and throws. If the run cannot park yet, it returns, and the caller must ask its questions again. */
  async awaitAnswer(): Promise<void> {
    await this.owned.flush();
    await this.owned.write("await-answer", {}, "", "parked");
    await pause();
  }

  async reopen(key: string, reason: string, { timeoutMs }: Timeout): Promise<void> {
    // encodeInto never cuts a character in two.
    const body = new Uint8Array(longestReason);
    const { written } = new TextEncoder().encodeInto(reason, body);
    await this.owned.write("reopen", { key, timeout: timeLimit(timeoutMs) }, body.subarray(0, written), "fenced");
  }

  /** Waits for the run's concurrent questions, and for any that their answers lead straight to. */
  async #letOthersOpen(): Promise<void> {
    do {
      await Promise.allSettled(this.#opening);
      await nextTurn();
    } while (this.#opening.size);
  }
}
