import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointTuple,
  type DeltaChannelHistory,
  getCheckpointId,
  type PendingWrite,
} from "@langchain/langgraph-checkpoint";

import { History, marked, markOf } from "./history.js";
import { type Lineage, lineages, namespaceOf } from "./lineage.js";
import { visible } from "./writes.js";

function lineageOf(config: RunnableConfig): Lineage | undefined {
  const lineage = lineages.getStore();
  return lineage?.thread === config.configurable?.thread_id ? lineage : undefined;
}

/** Wraps your checkpointer, so that a graph under `runGraph` reads only what the ledger has acknowledged. */
export class AgentdrainSaver extends BaseCheckpointSaver {
  constructor(readonly inner: BaseCheckpointSaver) {
    super(inner.serde);
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const lineage = lineageOf(config);
    const named = getCheckpointId(config);
    if (lineage && (!named || named === lineage.heads.get(namespaceOf(config))?.id)) return lineage.load(config);
    const tuple = await (named ? this.inner.getTuple(config) : new History(this.inner, config).latest());
    return tuple && visible(tuple);
  }

  async *list(config: RunnableConfig, options?: CheckpointListOptions): AsyncGenerator<CheckpointTuple> {
    for await (const tuple of this.inner.list(config, options)) yield visible(tuple);
  }

  put(config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata, versions: ChannelVersions): Promise<RunnableConfig> {
    // `updateState` may copy the metadata of a run's checkpoint, mark and all.
    return (lineageOf(config) ?? this.inner).put(config, checkpoint, marked(metadata, undefined), versions);
  }

  putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath?: string): Promise<void> {
    return (lineageOf(config) ?? this.inner).putWrites(config, writes, taskId, taskPath);
  }

  deleteThread(threadId: string): Promise<void> {
    return this.inner.deleteThread(threadId);
  }

  /** A DeltaChannel is rebuilt from its ancestors' pending writes. Each child says which of those count. */
  override getDeltaChannelHistory(options: { config: RunnableConfig; channels: string[] }): Promise<Record<string, DeltaChannelHistory>> {
    let child: CheckpointTuple | undefined;
    const getTuple = async (config: RunnableConfig): Promise<CheckpointTuple | undefined> => {
      const tuple = await this.inner.getTuple(config);
      const writers = markOf(child);
      child = tuple;
      return tuple && visible(tuple, writers);
    };
    return super.getDeltaChannelHistory.call({ getTuple }, options);
  }

  /** Some savers store a value once for each version, so two owners must never make up the same one. */
  override getNextVersion(current: number | undefined): number {
    const next = this.inner.getNextVersion(typeof current === "number" ? Math.floor(current) : current);
    return Number.isInteger(next) ? next + Math.random() : next;
  }
}
