import { type CheckpointPendingWrite, type CheckpointTuple, WRITES_IDX_MAP } from "@langchain/langgraph-checkpoint";

const separator = "~agentdrain-";

/** Says which pending writes on a checkpoint count. */
export interface Writers {
  /** The owners whose writes were acknowledged, oldest first. */
  owners: string[];
  /** The number of each owner's last acknowledged write. All the writes of an owner that has no entry count. */
  limits?: Record<string, number>;
}

/** Two owners that repeat a step have the same task IDs, so each stores its writes under its own name, and numbers them. */
export function tag(taskId: string, owner: string, number: number): string {
  return [taskId, owner, String(number).padStart(10, "0")].join(separator);
}

/** A checkpoint as LangGraph should see it, with the pending writes of some writers, or of all. */
export function visible(tuple: CheckpointTuple, writers?: Writers): CheckpointTuple {
  return tuple.pendingWrites ? { ...tuple, pendingWrites: untag(tuple.pendingWrites, writers) } : tuple;
}

/**
 * Merges the writes as if one owner had made them: a task's first output stands, and its last error, interrupt
 * or resume value. Writes that were made outside any run always count, and are the oldest.
 */
function untag(stored: CheckpointPendingWrite[], writers?: Writers): CheckpointPendingWrite[] {
  const counts = (owner: string, number: number): boolean =>
    !owner || !writers || (writers.owners.includes(owner) && number <= (writers.limits?.[owner] ?? Infinity));
  const writes = stored.flatMap(([storedId, channel, value]) => {
    const [task = "", owner = "", number = ""] = storedId.split(separator);
    const replaceable = Object.hasOwn(WRITES_IDX_MAP, channel);
    const slot = replaceable ? `${task} ${channel}` : task;
    return counts(owner, Number(number)) ? [{ task, channel, value, replaceable, slot, order: owner + number }] : [];
  });
  const winners = new Map<string, string>();
  for (const { slot, order, replaceable } of writes) {
    const rival = winners.get(slot);
    if (rival === undefined || (replaceable ? order > rival : order < rival)) winners.set(slot, order);
  }
  return writes.filter(({ slot, order }) => winners.get(slot) === order).map(({ task, channel, value }) => [task, channel, value]);
}
