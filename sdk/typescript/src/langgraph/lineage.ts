import { AsyncLocalStorage } from "node:async_hooks";
import { randomBytes } from "node:crypto";

import type { Run } from "../run.js";

export interface Head {
  id: string;
  /** The owners whose pending writes on this checkpoint were acknowledged, oldest first. */
  owners: string[];
}

/** Where a thread stands: the acknowledged checkpoint of each namespace. The root graph's is "". */
export type Position = Record<string, Head>;

/** A run's checkpoint. */
export interface Progress {
  position: Position;
  /** The interrupt that the run parked for. */
  interrupt?: string;
}

/** The branch of a thread that one owner of a run reads and extends. */
export class Lineage {
  /** It sorts by epoch, and differs between the turns of a thread. */
  readonly owner: string;
  readonly #heads: Map<string, Head>;
  readonly #writes: Promise<void>[] = [];

  constructor(
    readonly run: Run,
    readonly thread: string,
    position: Position,
  ) {
    this.owner = `${String(run.epoch).padStart(16, "0")}-${randomBytes(8).toString("hex")}`;
    this.#heads = new Map(Object.entries(position));
  }

  get position(): Position {
    return Object.fromEntries(this.#heads);
  }

  head(namespace: string): Head | undefined {
    return this.#heads.get(namespace);
  }

  /** Whose pending writes count on a namespace's head. */
  owners(namespace: string): string[] {
    return [...(this.head(namespace)?.owners ?? []), this.owner];
  }

  advance(namespace: string, id: string): void {
    this.#heads.set(namespace, { id, owners: [] });
  }

  /** Nothing is acknowledged until this write has landed. */
  track(write: Promise<void>): void {
    this.#writes.push(write);
  }

  /** Records the end of one of the root graph's supersteps. */
  async acknowledge(): Promise<void> {
    await Promise.all(this.#writes.splice(0));
    // A namespace with a task's ID in it lasts only as long as that task.
    for (const namespace of this.#heads.keys()) if (namespace.includes(":")) this.#heads.delete(namespace);
    await this.run.checkpoint(JSON.stringify({ position: this.position } satisfies Progress));
  }

  /** Records a superstep that was interrupted, with what its tasks have written so far. */
  async park(interrupt: string | undefined, signalName: string): Promise<never> {
    await Promise.all(this.#writes.splice(0));
    for (const [namespace, { id }] of this.#heads) this.#heads.set(namespace, { id, owners: this.owners(namespace) });
    return this.run.park(JSON.stringify({ position: this.position, interrupt } satisfies Progress), signalName);
  }
}

export const lineages = new AsyncLocalStorage<Lineage>();
