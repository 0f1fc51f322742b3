import type { RunnableConfig } from "@langchain/core/runnables";
import type { BaseCheckpointSaver, CheckpointMetadata, CheckpointTuple } from "@langchain/langgraph-checkpoint";

import type { Writers } from "./writes.js";

const longestPage = 64;

/** A run marks each of its checkpoints with the pending writes on the parent that it was made from. The last owner made it. */
export type Metadata = CheckpointMetadata<{ agentdrain_owners?: Writers["owners"]; agentdrain_limits?: Writers["limits"] }>;

export function marked(metadata: Metadata, writers: Writers | undefined): Metadata {
  const copy = { ...metadata };
  delete copy.agentdrain_owners;
  delete copy.agentdrain_limits;
  return writers ? { ...copy, agentdrain_owners: writers.owners, agentdrain_limits: writers.limits ?? {} } : copy;
}

/** The mark of a checkpoint that a run made. One that was made outside any run has none. */
export function markOf(tuple: CheckpointTuple | undefined): Writers | undefined {
  const metadata: Metadata | undefined = tuple?.metadata;
  return metadata?.agentdrain_owners && { owners: metadata.agentdrain_owners, limits: metadata.agentdrain_limits };
}

export function stepOf(tuple: CheckpointTuple): number {
  return tuple.metadata?.step ?? 0;
}

function parentId(tuple: CheckpointTuple): string | undefined {
  return tuple.parentConfig?.configurable?.checkpoint_id as string | undefined;
}

/** The branch that got further wins. Of equals, an update from outside wins, and then the later owner. */
function outranks(a: CheckpointTuple, b: CheckpointTuple): boolean {
  const author = (tuple: CheckpointTuple): string => markOf(tuple)?.owners.at(-1) ?? "outside";
  return stepOf(a) === stepOf(b) ? author(a) > author(b) : stepOf(a) > stepOf(b);
}

/**
 * The checkpoints of one namespace of a thread, as they are stored. An owner makes no checkpoint until the ledger has
 * acknowledged the one before, so a zombie leaves at most one, on a branch of its own.
 */
export class History {
  constructor(
    private readonly saver: BaseCheckpointSaver,
    private readonly config: RunnableConfig,
  ) {}

  /** With no ID, it returns the newest, which may be a zombie's. */
  get(id?: string): Promise<CheckpointTuple | undefined> {
    return this.saver.getTuple(this.#at(id));
  }

  async parentOf(tuple: CheckpointTuple): Promise<CheckpointTuple | undefined> {
    const id = parentId(tuple);
    return id ? this.get(id) : undefined;
  }

  /** The newest checkpoint, unless that is a zombie's that the thread has gone past. This is for readers that have no position. */
  async latest(): Promise<CheckpointTuple | undefined> {
    let best = await this.get();
    if (!best || !markOf(best)) return best;
    for await (const rival of this.#newerThan(parentId(best) ?? "")) if (outranks(rival, best)) best = rival;
    return best;
  }

  /** What was written outside any run since a checkpoint, the newest first. */
  async *updatesSince(id: string): AsyncGenerator<CheckpointTuple> {
    for await (const tuple of this.#newerThan(id)) if (!markOf(tuple)) yield tuple;
  }

  /** Whether an update was made to a zombie's branch, which the head has gone past. */
  async extendsZombie(update: CheckpointTuple, head: CheckpointTuple): Promise<boolean> {
    let base: CheckpointTuple | undefined = update;
    while (base && !markOf(base) && base.checkpoint.id !== head.checkpoint.id) base = await this.parentOf(base);
    // A turn that is cancelled may leave one checkpoint after the head. Nothing has gone past that.
    return base !== undefined && parentId(base) !== head.checkpoint.id && !(await this.includes(head, base));
  }

  /** Whether a checkpoint is the head or one of its ancestors. */
  async includes(head: CheckpointTuple, tuple: CheckpointTuple): Promise<boolean> {
    let ancestor: CheckpointTuple | undefined = head;
    while (ancestor && stepOf(ancestor) > stepOf(tuple)) ancestor = await this.parentOf(ancestor);
    return ancestor?.checkpoint.id === tuple.checkpoint.id;
  }

  /** It reads in growing pages, since a checkpointer may load a whole list at once, and the first two checkpoints are usually enough. */
  async *#newerThan(id: string): AsyncGenerator<CheckpointTuple> {
    let before: RunnableConfig | undefined;
    for (let limit = 2; ; limit = Math.min(4 * limit, longestPage)) {
      let read = 0;
      for await (const tuple of this.saver.list(this.#at(undefined), { limit, before })) {
        if (tuple.checkpoint.id <= id) return;
        yield tuple;
        before = tuple.config;
        read++;
      }
      if (read < limit) return;
    }
  }

  #at(id: string | undefined): RunnableConfig {
    return { ...this.config, configurable: { checkpoint_ns: "", ...this.config.configurable, checkpoint_id: id } };
  }
}
