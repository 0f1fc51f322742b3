import { AsyncLocalStorage } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";

import type { RunnableConfig } from "@langchain/core/runnables";
import { GraphRecursionError, type Interrupt } from "@langchain/langgraph";
import {
  type BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointMetadata,
  type CheckpointTuple,
  ERROR,
  getCheckpointId,
  INTERRUPT,
  type PendingWrite,
  RESUME,
} from "@langchain/langgraph-checkpoint";

import type { Ownership } from "../ownership.js";
import { ownershipOf, type Run } from "../run.js";
import { Heads } from "./heads.js";
import { History, marked, markOf, stepOf } from "./history.js";
import { type Failure, Interrupts, toQuestion } from "./interrupts.js";
import { onlyDelegates } from "./nodes.js";
import { bookmarkOf, isTemporary, previousResult, type Progress } from "./progress.js";
import { SafePoints, type Snapshot } from "./safepoints.js";
import { Tasks } from "./tasks.js";
import { tag, visible } from "./writes.js";

// LangGraph does not export these names.
const RESUMING = "__pregel_resuming";
const HANDLED_ERROR = "__error_source_node__";
const NO_WRITES = "__no_writes__";

export function namespaceOf(config: RunnableConfig): string {
  return (config.configurable?.checkpoint_ns as string | undefined) ?? "";
}

function valueOf<T>(writes: PendingWrite[], channel: string): T | undefined {
  return writes.find(([written]) => written === channel)?.[1] as T | undefined;
}

/** LangGraph counts from where each invoke began, so it would give a run a new limit at each handoff. */
function checkRecursion({ recursionLimit = Infinity }: RunnableConfig, step: number, began = step): void {
  if (step <= began + recursionLimit) return;
  const message = `Recursion limit of ${recursionLimit} reached without hitting a stop condition, counting the steps of earlier owners.`;
  throw new GraphRecursionError(message, { lc_error_code: "GRAPH_RECURSION_LIMIT" });
}

/** The branch of a thread that one owner of a run reads and extends. */
export class Lineage {
  readonly thread: string;
  readonly owned: Ownership;
  readonly heads: Heads;
  readonly tasks: Tasks;
  readonly safePoints: SafePoints;
  readonly interrupts: Interrupts;
  /** The graph has its input, so a successor would resume it. Until then there is nothing to store. */
  started: boolean;
  /** The graph can do nothing until a question is answered. */
  blocked: boolean;
  /** It sorts by epoch, and differs between the turns of a thread. */
  readonly #owner: string;
  #writes = 0;

  constructor(
    readonly run: Run,
    graph: object,
    private readonly saver: BaseCheckpointSaver,
    { position, questions, blocked = false }: Progress,
  ) {
    this.#owner = `${String(run.epoch).padStart(16, "0")}-${randomBytes(8).toString("hex")}`;
    this.thread = run.key ?? run.id;
    this.owned = ownershipOf(run);
    this.heads = new Heads(this.#owner, position);
    this.tasks = new Tasks(
      (namespace) => this.heads.loaded.get(namespace)?.durable ?? false,
      (namespace) => onlyDelegates(graph, namespace),
    );
    this.safePoints = new SafePoints(this.owned, this.tasks, () => this.#snapshot());
    this.interrupts = new Interrupts(this.owned, questions);
    this.started = run.state !== undefined;
    this.blocked = blocked;
  }

  /** Returns a namespace's head, having moved it to what was written outside any run since it was acknowledged. */
  async catchUp(namespace: string): Promise<CheckpointTuple | undefined> {
    const history = this.#history(namespace);
    const head = this.heads.get(namespace);
    if (!head) return this.#adopt(namespace, await this.#findWithoutPosition(namespace));
    const newest = await history.get();
    if (newest?.checkpoint.id === head.id) return newest;
    const tuple = await history.get(head.id);
    for await (const update of history.updatesSince(head.id)) {
      // An ancestor's ID is the later one if it was written on a clock that ran ahead.
      if (tuple && (await history.includes(tuple, update))) break;
      if (!tuple || !(await history.extendsZombie(update, tuple))) return this.#adopt(namespace, update);
      const cause = new Error(`checkpoint ${update.checkpoint.id} extends a zombie's: update the thread through an AgentdrainSaver`);
      this.owned.log(`agentdrain: run ${JSON.stringify(this.run.id)} ignores an update of its thread`, cause);
    }
    if (tuple) return tuple;
    if (newest || namespace !== "" || this.started || (await previousResult(this.run)) !== "expired") throw this.#lacks(head.id);
    // A bookmark is kept for good, so it must not bar a key whose thread was deleted long ago.
    this.owned.log(`agentdrain: run ${JSON.stringify(this.run.id)} starts its thread anew`, this.#lacks(head.id));
    this.heads.forget(() => true);
    return undefined;
  }

  /** Version 0.1.0 parked a run for one interrupt, and a signal answered it. */
  async takeSignal(interruptId: string, payload: Buffer): Promise<void> {
    // The task that raised the interrupt comes last: each task around it has the same write.
    for (const namespace of Object.keys(this.heads.position).sort(
      (a, b) => a.split("|").length - b.split("|").length || a.length - b.length,
    )) {
      for (const [task, channel, value] of (await this.#readHead(namespace))?.pendingWrites ?? []) {
        const interrupt = channel === INTERRUPT && ([value].flat() as Interrupt[]).find(({ id }) => id === interruptId);
        if (interrupt) this.interrupts.add({ ...toQuestion({ interrupt, task }), signalled: payload.toString(), announced: true });
      }
    }
  }

  /** Is `getTuple` for a namespace's head. The checkpointer's own latest may be a zombie's. */
  async load(config: RunnableConfig & { durability?: string }): Promise<CheckpointTuple | undefined> {
    const namespace = namespaceOf(config);
    // Only a graph that is being invoked has a durability. Any other caller is only looking.
    if (!config.durability) return this.#readHead(namespace);
    const isSubgraph = namespace !== "";
    const isFirstLoad = !this.heads.loaded.has(namespace);
    this.heads.loaded.set(namespace, { durable: config.durability !== "exit" });
    const tuple = isSubgraph && isFirstLoad ? await this.catchUp(namespace) : await this.#storedHead(namespace);
    const head = this.heads.get(namespace);
    if (!tuple || !head) return undefined;

    // A resumed graph tells its subgraphs to resume too. One that keeps its state between calls would then ignore a new call's input.
    const isNewCall =
      isSubgraph && !isTemporary(namespace) && !isDeepStrictEqual(tuple.metadata?.parents, config.configurable?.checkpoint_map);
    if (isNewCall && config.configurable) config.configurable[RESUMING] = false;
    if (isNewCall || (isSubgraph && !isFirstLoad)) delete head.began;
    head.began ??= stepOf(tuple) + 1;
    checkRecursion(config, stepOf(tuple), head.began);
    return visible(tuple, this.heads.writers(namespace));
  }

  /** Stores the end of a superstep, at any depth. */
  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    versions: ChannelVersions,
  ): Promise<RunnableConfig> {
    this.run.signal.throwIfAborted();
    const namespace = namespaceOf(config);
    const began = metadata.source === "input" ? metadata.step : this.heads.get(namespace)?.began;
    const stored = this.saver.put(config, checkpoint, marked(metadata, this.heads.writers(namespace)), versions);
    this.safePoints.afterWrite(stored, () => {
      this.#advance(namespace, checkpoint.id, began);
      this.started = true;
      this.safePoints.markChanged();
    });
    await this.safePoints.store();
    checkRecursion(config, metadata.step, began);
    return stored;
  }

  /** Stores the end of a task. */
  putWrites(config: RunnableConfig, given: PendingWrite[], taskId: string, taskPath?: string): Promise<void> {
    if (this.run.signal.aborted || this.interrupts.isResumeEntry(taskId)) return Promise.resolve();
    // A task that took an answer and returned nothing has no output, so LangGraph would run it again at each resume.
    const lacksOutput = this.tasks.has(taskId) && given.every(([channel]) => channel === RESUME);
    const writes: PendingWrite[] = lacksOutput ? [...given, [NO_WRITES, null]] : given;
    const counts = this.#counts(taskId, writes);
    const number = ++this.#writes;
    // A write that does not count is kept for `getState`, under a name that no head lists.
    const written = this.saver.putWrites(config, writes, tag(taskId, counts ? this.#owner : `${this.#owner}-void`, number), taskPath);
    this.safePoints.afterWrite(written, () => {
      const failure = valueOf<Failure>(writes, ERROR);
      if (counts) this.#applyWrites(config, writes, taskId, number);
      else if (failure) this.interrupts.failed(taskId, failure);
      this.tasks.remove(taskId);
      // With no work in flight, a new task or the end of the superstep comes next, and stores this write too.
      if (this.tasks.busy) this.safePoints.store().catch(() => undefined);
    });
    return written;
  }

  /** Whether a successor should take a task's writes as they are, rather than run the task again. */
  #counts(taskId: string, writes: PendingWrite[]): boolean {
    // A task that is held for a move may time out, which is not for its error handler to see.
    if (valueOf(writes, ERROR)) return valueOf(writes, HANDLED_ERROR) !== undefined && !this.safePoints.moving;
    // Once a task has failed, LangGraph stores those that are still queued as finished, though they never began.
    return this.tasks.has(taskId) || writes.some(([channel]) => channel !== NO_WRITES);
  }

  #applyWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, number: number): void {
    const namespace = namespaceOf(config);
    const interrupts = valueOf<Interrupt[]>(writes, INTERRUPT);
    this.heads.wrote(getCheckpointId(config), number);
    if (interrupts) {
      const raised = [interrupts].flat().map((interrupt) => ({ interrupt, task: this.tasks.raisedBy(interrupt) ?? taskId }));
      this.interrupts.interrupted(taskId, raised, namespace === "");
    } else {
      this.interrupts.finished(taskId, (ancestor) => namespace.includes(ancestor) || this.tasks.isWithin(taskId, ancestor));
      this.heads.forget((inner) => inner.includes(taskId));
    }
    this.safePoints.markChanged();
  }

  #advance(namespace: string, id: string, began?: number): void {
    this.heads.advance(namespace, id, began);
    if (namespace !== "") return;
    this.interrupts.clear();
    this.blocked = false;
  }

  #adopt(namespace: string, tuple: CheckpointTuple | undefined): CheckpointTuple | undefined {
    if (tuple) this.#advance(namespace, tuple.checkpoint.id);
    return tuple;
  }

  /** The head of a namespace that the ledger knows nothing of, as in a thread from before agentdrain. */
  async #findWithoutPosition(namespace: string): Promise<CheckpointTuple | undefined> {
    // A run's ID may be used again once retention has freed it.
    if (this.run.key === undefined && !isTemporary(namespace)) return undefined;
    const history = this.#history(namespace);
    const latest = await history.latest();
    if (!latest || !markOf(latest)) return latest;
    if (isTemporary(namespace)) return undefined;
    // An owner that died before its first acknowledgement left only its input, which must not be given twice.
    return latest.metadata?.source === "input" ? history.parentOf(latest) : latest;
  }

  async #readHead(namespace: string): Promise<CheckpointTuple | undefined> {
    const tuple = await this.#storedHead(namespace);
    return tuple && visible(tuple, this.heads.writers(namespace));
  }

  async #storedHead(namespace: string): Promise<CheckpointTuple | undefined> {
    const head = this.heads.get(namespace);
    const tuple = head && (await this.#history(namespace).get(head.id));
    if (head && !tuple) throw this.#lacks(head.id);
    return tuple;
  }

  #history(namespace: string): History {
    return new History(this.saver, { configurable: { thread_id: this.thread, checkpoint_ns: namespace } });
  }

  #lacks(id: string): Error {
    return new Error(`the checkpointer lacks checkpoint ${id} of thread ${JSON.stringify(this.thread)}: every pod must share its store`);
  }

  #snapshot(): Snapshot | undefined {
    if (!this.started) return undefined;
    const { position } = this.heads;
    const progress: Progress = { position, questions: this.interrupts.questions, blocked: this.blocked };
    return { state: JSON.stringify(progress), bookmark: this.run.key === undefined ? undefined : bookmarkOf(position) };
  }
}

export const lineages = new AsyncLocalStorage<Lineage>();
