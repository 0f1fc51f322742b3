import { type CheckpointPendingWrite, WRITES_IDX_MAP } from "@langchain/langgraph-checkpoint";

const separator = "~agentdrain-";

/** Two owners that repeat a step have the same task IDs, so each stores its writes under its own name. */
export function tag(taskId: string, owner: string): string {
  return taskId + separator + owner;
}

/**
 * The pending writes of some owners, or of all, as if one had made them: a task's first output stands, and its
 * last error, interrupt or resume value. Writes that were made outside any run always count, and are the oldest.
 */
export function untag(stored: CheckpointPendingWrite[], owners?: string[]): CheckpointPendingWrite[] {
  const writes = stored
    .map(([storedId, channel, value]) => {
      const [task = "", owner = ""] = storedId.split(separator);
      const replaceable = Object.hasOwn(WRITES_IDX_MAP, channel);
      return { task, owner, channel, value, replaceable, slot: replaceable ? `${task} ${channel}` : task };
    })
    .filter(({ owner }) => !owner || (owners?.includes(owner) ?? true));
  const winners = new Map<string, string>();
  for (const { slot, owner, replaceable } of writes) {
    const rival = winners.get(slot);
    if (rival === undefined || (replaceable ? owner > rival : owner < rival)) winners.set(slot, owner);
  }
  return writes.filter(({ slot, owner }) => winners.get(slot) === owner).map(({ task, channel, value }) => [task, channel, value]);
}
