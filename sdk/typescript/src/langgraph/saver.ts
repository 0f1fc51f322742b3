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

import { type Lineage, lineages } from "./lineage.js";
import { tag, untag } from "./writes.js";

/** `agentdrain_owners` says whose pending writes on its parent a checkpoint was made from. */
type Metadata = CheckpointMetadata<{ agentdrain_owners?: string[] }>;

function lineageOf(config: RunnableConfig): Lineage | undefined {
  const lineage = lineages.getStore();
  return lineage?.thread === config.configurable?.thread_id ? lineage : undefined;
}

function namespaceOf(config: RunnableConfig): string {
  return (config.configurable?.checkpoint_ns as string | undefined) ?? "";
}

function visible(tuple: CheckpointTuple, owners?: string[]): CheckpointTuple {
  return tuple.pendingWrites ? { ...tuple, pendingWrites: untag(tuple.pendingWrites, owners) } : tuple;
}

/** Wraps your checkpointer, so that a graph under `runGraph` reads only what the ledger has acknowledged. */
export class AgentdrainSaver extends BaseCheckpointSaver {
  constructor(readonly inner: BaseCheckpointSaver) {
    super(inner.serde);
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const lineage = lineageOf(config);
    const head = lineage?.head(namespaceOf(config));
    const named = getCheckpointId(config);
    if (!lineage || (named && named !== head?.id)) {
      const tuple = await this.inner.getTuple(config);
      return tuple && visible(tuple);
    }
    // The saver's own latest may be a zombie's.
    if (!head) return undefined;
    const tuple = await this.inner.getTuple({ ...config, configurable: { ...config.configurable, checkpoint_id: head.id } });
    if (!tuple) throw new Error(`the checkpointer lacks checkpoint ${head.id} of thread ${lineage.thread}: every pod must share its store`);
    return visible(tuple, lineage.owners(namespaceOf(config)));
  }

  async *list(config: RunnableConfig, options?: CheckpointListOptions): AsyncGenerator<CheckpointTuple> {
    for await (const tuple of this.inner.list(config, options)) yield visible(tuple);
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    versions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const lineage = lineageOf(config);
    if (!lineage) return this.inner.put(config, checkpoint, metadata, versions);
    lineage.run.signal.throwIfAborted();
    const namespace = namespaceOf(config);
    const marked: Metadata = { ...metadata, agentdrain_owners: lineage.owners(namespace) };
    const stored = await this.inner.put(config, checkpoint, marked, versions);
    lineage.advance(namespace, checkpoint.id);
    // Only here is no node running, so only here may a drain move the run.
    if (namespace === "" && metadata.source === "loop") await lineage.acknowledge();
    return stored;
  }

  putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath?: string): Promise<void> {
    const lineage = lineageOf(config);
    const written = this.inner.putWrites(config, writes, lineage ? tag(taskId, lineage.owner) : taskId, taskPath);
    lineage?.track(written);
    return written;
  }

  deleteThread(threadId: string): Promise<void> {
    return this.inner.deleteThread(threadId);
  }

  /** A DeltaChannel is rebuilt from its ancestors' pending writes. Each child says which of those count. */
  override getDeltaChannelHistory(options: { config: RunnableConfig; channels: string[] }): Promise<Record<string, DeltaChannelHistory>> {
    let child: Metadata | undefined;
    const getTuple = async (config: RunnableConfig): Promise<CheckpointTuple | undefined> => {
      const tuple = await this.inner.getTuple(config);
      const owners = child?.agentdrain_owners;
      child = tuple?.metadata;
      return tuple && visible(tuple, owners);
    };
    return super.getDeltaChannelHistory.call({ getTuple }, options);
  }

  /** Some savers store a value once for each version, so two owners must never make up the same one. */
  override getNextVersion(current: number | undefined): number {
    const next = this.inner.getNextVersion(typeof current === "number" ? Math.floor(current) : current);
    return Number.isInteger(next) ? next + Math.random() : next;
  }
}
