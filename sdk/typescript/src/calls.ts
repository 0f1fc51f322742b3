import { connect, type Socket } from "node:net";

import { notASidecar, unreachable } from "./errors.js";
import type { Payload } from "./types.js";

/** Of a target and its body together. */
export const maxCall = 32 << 10;

export interface Reply {
  status: number;
  idempotencyKey: string;
  body: Buffer;
}

/** The call stream: one connection that carries the small calls of every run. When it ends, so does every call on it. */
export class Calls {
  readonly #socket: Socket;
  readonly #waiting = new Map<number, (outcome: Reply | Error) => void>();
  #tag = 0;
  #upgraded = false;
  #unread: Buffer = Buffer.alloc(0);

  constructor({ host, hostname, port }: URL) {
    let failure = unreachable("it closed the call stream");
    this.#socket = connect({ host: hostname.replace(/^\[|]$/g, ""), port: Number(port || 80), noDelay: true })
      .on("data", (chunk) => this.#receive(chunk))
      .on("error", (error) => (failure = unreachable(error)))
      .on("end", () => this.close())
      .on("close", () => this.#waiting.forEach((settle) => settle(failure)));
    this.#socket.write(
      `POST /v1/calls HTTP/1.1\r\nHost: ${host}\r\nAgentdrain-Protocol: 1\r\nConnection: Upgrade\r\nUpgrade: agentdrain-calls\r\n\r\n`,
    );
    // Frames wait for the upgrade.
    this.#socket.cork();
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  close(): void {
    this.#socket.destroy();
  }

  /** The frame is queued whole, so an abort only drops the reply. */
  call(target: string, body: Payload, signal?: AbortSignal): Promise<Reply> {
    const tag = ++this.#tag;
    if (!this.#socket.writableCorked) {
      this.#socket.cork();
      setImmediate(() => this.#socket.uncork());
    }
    this.#socket.write(`${tag} ${target} ${Buffer.byteLength(body)}\n`);
    this.#socket.write(body);
    return new Promise((resolve, reject) => {
      const abort = (): void => settle(new Error("the call was aborted"));
      const settle = (outcome: Reply | Error): void => {
        signal?.removeEventListener("abort", abort);
        this.#waiting.delete(tag);
        // Only a waiting caller keeps the process alive.
        if (!this.#waiting.size) this.#socket.unref();
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      signal?.addEventListener("abort", abort);
      if (!this.#waiting.size) this.#socket.ref();
      this.#waiting.set(tag, settle);
    });
  }

  #receive(chunk: Buffer): void {
    this.#unread = this.#unread.length ? Buffer.concat([this.#unread, chunk]) : chunk;
    if (!this.#upgraded) this.#readUpgrade();
    for (let newline; this.#upgraded && (newline = this.#unread.indexOf(10)) >= 0;) {
      const [tag, status, idempotencyKey = "", length] = this.#unread.toString("latin1", 0, newline).split(" ");
      const end = newline + 1 + Number(length);
      if (Number.isNaN(end) || end <= newline) return this.close();
      if (end > this.#unread.length) return;
      this.#waiting.get(Number(tag))?.({ status: Number(status), idempotencyKey, body: this.#unread.subarray(newline + 1, end) });
      this.#unread = this.#unread.subarray(end);
    }
  }

  #readUpgrade(): void {
    const end = this.#unread.indexOf("\r\n\r\n");
    if (end < 0) return;
    const status = Number(this.#unread.toString("latin1", 9, 12));
    if (status !== 101) {
      this.#waiting.forEach((settle) => settle(notASidecar(status)));
      return this.close();
    }
    this.#upgraded = true;
    this.#unread = this.#unread.subarray(end + 4);
    this.#socket.uncork();
  }
}
