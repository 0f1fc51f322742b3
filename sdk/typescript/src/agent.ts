import type { Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { aborted, Latch, Scope } from "./abort.js";
import { json, retry } from "./client.js";
import { Stopped, unreachable } from "./errors.js";
import { type Log, logToConsole } from "./log.js";
import { Outbox, type RefusedEvents } from "./outbox.js";
import { Ownership } from "./ownership.js";
import { execute, type Grant, type Handler } from "./run.js";
import { Runs } from "./runs.js";
import { type Close, closeAll, type Closer } from "./shutdown.js";

/** The budget when the sidecar is not there to give one. */
const defaultCleanupMs = 4000;
const lastRepliesMs = 1000;
const exitAfterMs = 100;
const idleSweepMs = 20;
/** A sidecar below this level would silently ignore fingerprints. */
const neededLevel = 2;

export interface AgentOptions {
  /** The sidecar's host and port. The default is $AGENTDRAIN_ADDRESS, or the pod's own. */
  address?: string;
  /** Replaces console.error. */
  log?: Log;
}

interface Claim {
  run: string;
  epoch: number;
}

type Notice = Claim & Grant & { type: string; reason?: string; level?: number };

const claimKey = ({ run, epoch }: Claim): string => `${epoch} ${run}`;

class OldSidecar extends Error {
  override message = "the sidecar is too old for this SDK: upgrade the operator (or agentdrain-local), and replace the pod";
}

/** One process's connection to the sidecar, which makes every decision about a drain. */
export class Agent extends Runs {
  readonly #log: Log;
  readonly #handlers = new Map<string, Handler>();
  readonly #owned = new Map<string, Ownership>();
  readonly #working = new Set<Promise<void>>();
  readonly #outbox = new Outbox((frames) => this.#sendEvents(frames));
  readonly #attached = new Latch();
  readonly #draining = new Scope();
  readonly #closers: Closer[] = [];
  readonly #flushes: Closer[] = [];
  #shutdown?: Promise<Error[]>;

  /** Resolves once the sidecar has first accepted this process. */
  readonly attached: Promise<void> = this.#attached.done;
  /** Aborts when the pod begins to drain, for work that is not a run. */
  readonly draining: AbortSignal = this.#draining.signal;

  constructor({ address = process.env.AGENTDRAIN_ADDRESS || "127.0.0.1:7421", log = logToConsole }: AgentOptions = {}) {
    super(address);
    this.#log = log;
  }

  /** Registers a handler under a name. Call it before `serve`. */
  handle(name: string, handler: Handler): void {
    this.#handlers.set(name, handler);
  }

  /** Registers something to close after the drain. The last registered is closed first. */
  onShutdown(name: string, close: Close): void {
    this.#closers.unshift({ name, close });
  }

  /** Registers a flush of telemetry, which comes after every closer so that it sees them. */
  onFlush(name: string, close: Close): void {
    this.#flushes.unshift({ name, close });
  }

  /** Closes a server's kept-alive connections while the pod drains, so that clients move, and the server after the drain. */
  manage(server: Server): void {
    server.prependListener("request", (_, response) => {
      if (this.draining.aborted) response.setHeader("Connection", "close");
    });
    this.onShutdown("HTTP server", async (signal) => {
      signal.addEventListener("abort", () => server.closeAllConnections());
      // close() lets a connection that is busy now stay open once it is idle.
      const sweep = setInterval(() => server.closeIdleConnections(), idleSweepMs).unref();
      await new Promise((closed) => server.close(closed));
      clearInterval(sweep);
    });
  }

  /**
   * Takes runs until SIGTERM, SIGINT or `shutdown`, and resolves after the shutdown sequence. Unless `exit`
   * is false, the process then exits, even if a timer or a socket is still open.
   */
  async serve({ exit = true }: { exit?: boolean } = {}): Promise<void> {
    const stop = (): void => void this.shutdown();
    process.on("SIGTERM", stop).on("SIGINT", stop);
    try {
      await this.#stayAttached();
    } finally {
      await this.shutdown();
      if (exit) setTimeout(() => process.exit(), exitAfterMs).unref();
      else process.off("SIGTERM", stop).off("SIGINT", stop);
    }
  }

  /** Waits for the drain, cancels any run that is left, runs the closers and flushes telemetry, once. It logs and returns their failures. */
  shutdown(): Promise<Error[]> {
    return (this.#shutdown ??= (async () => {
      const budgetMs = await this.#awaitDrain();
      this.#draining.abort();
      this.life.abort(new Stopped("fenced"));
      const handlers = { name: "handlers", close: () => Promise.all(this.#working) };
      const failures = await closeAll([handlers, ...this.#closers, ...this.#flushes], budgetMs);
      this.client.close();
      for (const failure of failures) this.#log(`agentdrain: ${failure.message}`, failure.cause);
      return failures;
    })());
  }

  /** Returns the time that is left for cleaning up. */
  async #awaitDrain(): Promise<number> {
    if (!this.#attached.fired) return defaultCleanupMs;
    try {
      const { cleanupMillis } = json<{ cleanupMillis: number }>(await this.client.ask("POST", `/v1/processes/${this.process}/drain`, {}));
      // The end of the drain may overtake a run's "stop".
      const stops = [...this.#owned.values()].map((owned) => aborted(owned.signal));
      await Promise.race([Promise.all(stops), sleep(lastRepliesMs, undefined, { ref: false })]);
      return cleanupMillis;
    } catch (error) {
      this.#log("agentdrain: shutting down without a drain", error);
      return defaultCleanupMs;
    }
  }

  /** Attaches again after each restart of the sidecar. Runs go on meanwhile. */
  async #stayAttached(): Promise<void> {
    try {
      await retry(() => this.#attach(), this.life.signal);
    } catch (error) {
      if (!this.life.signal.aborted) throw error;
    }
  }

  async #attach(): Promise<never> {
    const holding = [...this.#owned.values()].map(({ run, epoch }) => ({ run, epoch }));
    const body = JSON.stringify({ handlers: [...this.#handlers.keys()], holding });
    const stream = await this.client.open("POST", `/v1/processes/${this.process}/attach`, { body, signal: this.life.signal });
    let unread = "";
    try {
      for await (const chunk of stream.setEncoding("utf8")) {
        const lines = (unread + (chunk as string)).split("\n");
        unread = lines.pop() ?? "";
        for (const line of lines) if (line) this.#receive(JSON.parse(line) as Notice);
      }
    } catch (error) {
      throw error instanceof OldSidecar ? error : unreachable(error);
    }
    throw unreachable("it closed the stream");
  }

  #receive(notice: Notice): void {
    switch (notice.type) {
      case "attached":
        if ((notice.level ?? 0) < neededLevel) throw new OldSidecar();
        return this.#attached.fire();
      case "drain":
        return this.#draining.abort();
      case "run":
        return this.#take(notice);
      case "cancel":
        return this.#owned.get(claimKey(notice))?.stop(notice.reason === "cancelled" ? "cancelled" : "fenced");
    }
  }

  #take(notice: Notice): void {
    const owned = new Ownership(notice.run, notice.epoch, this.client, this.#outbox, this.life.signal, this.#log);
    const handler = this.#handlers.get(notice.handler) ?? (() => Promise.reject(new Error(`no handler is named ${notice.handler}`)));
    this.#owned.set(claimKey(owned), owned);
    const work = execute(owned, notice, handler)
      .catch((error: unknown) => {
        if (!owned.signal.aborted) this.#log(`agentdrain: the outcome of run ${JSON.stringify(owned.run)} was refused`, error);
      })
      .finally(() => {
        owned.stop("ended");
        this.#owned.delete(claimKey(owned));
        this.#working.delete(work);
      });
    this.#working.add(work);
  }

  async #sendEvents(body: Buffer): Promise<void> {
    try {
      const { refused } = json<{ refused?: RefusedEvents[] | null }>(
        await this.client.persist("POST", "/v1/events", { body, signal: this.life.signal }),
      );
      for (const events of refused ?? []) this.#owned.get(claimKey(events))?.refuseEvents(events);
    } catch (error) {
      if (!this.life.signal.aborted) this.#log("agentdrain: events were lost", error);
    }
  }
}
