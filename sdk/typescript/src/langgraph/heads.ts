import { type Head, isTemporary, type Position } from "./progress.js";
import type { Writers } from "./writes.js";

/** The position of one owner of a run, as far as its writes to the checkpointer have landed. */
export class Heads {
  readonly #heads: Map<string, Head>;
  /** The number of this owner's last write on each checkpoint. */
  readonly #lastWrites = new Map<string, number>();
  /** The namespaces that this owner's graphs have loaded, and whether each stores all its steps. */
  readonly loaded = new Map<string, { durable: boolean }>();

  constructor(
    private readonly owner: string,
    position: Position,
  ) {
    this.#heads = new Map(Object.entries(structuredClone(position)));
  }

  /** A successor reads only the writes that this names, and so none that this owner makes after it has lost the run. */
  get position(): Position {
    const withOwnWrites = (head: Head): Head => {
      const last = this.#lastWrites.get(head.id);
      return last ? { ...head, owners: [...head.owners, this.owner], limits: { ...head.limits, [this.owner]: last } } : head;
    };
    return Object.fromEntries([...this.#heads].map(([namespace, head]) => [namespace, withOwnWrites(head)]));
  }

  get(namespace: string): Head | undefined {
    return this.#heads.get(namespace);
  }

  /** Whose pending writes this owner reads on a namespace's head. */
  writers(namespace: string): Writers {
    const head = this.get(namespace);
    return { owners: [...(head?.owners ?? []), this.owner], limits: head?.limits };
  }

  wrote(checkpointId: string, number: number): void {
    this.#lastWrites.set(checkpointId, number);
  }

  advance(namespace: string, id: string, began?: number): void {
    if (namespace === "") this.forget(isTemporary);
    this.#lastWrites.delete(this.get(namespace)?.id ?? "");
    this.#heads.set(namespace, { id, owners: [], began });
  }

  forget(matches: (namespace: string) => boolean): void {
    for (const [namespace, { id }] of this.#heads) {
      if (!matches(namespace)) continue;
      this.#heads.delete(namespace);
      this.#lastWrites.delete(id);
      this.loaded.delete(namespace);
    }
  }

  /** Gives every graph a new `recursionLimit`, as a resume after an interrupt does in plain LangGraph. */
  restartCounts(): void {
    for (const head of this.#heads.values()) delete head.began;
  }
}
