import { hasCode } from "../errors.js";
import { ownershipOf, type Run } from "../run.js";
import type { Writers } from "./writes.js";

const longestBookmark = 8 << 10;

export interface Head extends Writers {
  id: string;
  /** The step from which `recursionLimit` counts. */
  began?: number;
}

/** Where a thread stands: the acknowledged checkpoint of each namespace. The root graph's is "". */
export type Position = Record<string, Head>;

/** An interrupt whose task has yet to get past it. */
export interface Question {
  id: string;
  key: string;
  /** The task that called `interrupt`. */
  task: string;
  /** The JSON of the interrupt's value, as it was first raised. */
  payload: string;
  responseSchema?: unknown;
  /** Its event is on the run's stream. */
  announced?: boolean;
  /** Work that was given its answer has been stored, so another answer could not replace it. */
  actedOn?: boolean;
  /** The answer, if that came as a signal to a run that version 0.1.0 parked. The ledger has no such question. */
  signalled?: string;
}

/** A run's checkpoint. */
export interface Progress {
  position: Position;
  questions?: Question[];
  /** The graph can do nothing until a question is answered. */
  blocked?: boolean;
  /** The interrupt for which version 0.1.0 parked the run. */
  interrupt?: string;
}

/** A namespace with a task's ID in it lasts only as long as that task. */
export function isTemporary(namespace: string): boolean {
  return namespace.includes(":");
}

/** What the next turn needs of a position. */
export function forNextTurn(position: Position): Position {
  const lasting = Object.entries(position).filter(([namespace]) => !isTemporary(namespace));
  return Object.fromEntries(lasting.map(([namespace, { id }]) => [namespace, { id, owners: [] }]));
}

/** If the subgraphs do not fit, they are left out, and the next turn looks them up in the checkpointer. */
export function bookmarkOf(position: Position): string {
  const lasting = forNextTurn(position);
  const whole = JSON.stringify({ position: lasting });
  return Buffer.byteLength(whole) <= longestBookmark ? whole : JSON.stringify({ position: { "": lasting[""] } });
}

export function parseOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function readProgress(stored: Buffer, what: string): Progress {
  const progress = parseOrText(stored.toString()) as Partial<Progress> | null;
  if (!progress?.position) throw new Error(`${what} has no position, so it did not come from runGraph`);
  return progress as Progress;
}

/** The result of the thread's last turn to succeed. */
export async function previousResult(run: Run): Promise<Buffer | "expired" | undefined> {
  try {
    return await run.previous();
  } catch (error) {
    if (hasCode(error, "expired")) return "expired";
    throw error;
  }
}

/** Where the ledger says that a run or its thread stands, or else `from`. */
export async function startingPoint(run: Run, from: Position): Promise<Progress> {
  if (run.state) return readProgress(run.state, "the run's checkpoint");
  if (run.key === undefined) return { position: from };
  const bookmark = await ownershipOf(run).find("bookmark");
  if (bookmark) return { position: readProgress(bookmark, "the thread's bookmark").position };
  const previous = await previousResult(run);
  return { position: Buffer.isBuffer(previous) ? readProgress(previous, "the result of the thread's last turn").position : from };
}
