import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { type Interrupt, isGraphBubbleUp, isGraphInterrupt } from "@langchain/langgraph";

import { Latch } from "../abort.js";
import type { Ownership } from "../ownership.js";
import { isTemporary } from "./progress.js";

/** A node, a `Send` branch or a call of the functional API, at any depth, from its start until its writes are stored. */
export interface Task {
  id: string;
  namespace: string;
  /** The task that called it, or that runs its subgraph. */
  parent?: Task;
  children: number;
  /** It has not been let begin. */
  waiting: boolean;
  /** It has called a model or a tool itself. A successor would enter it from the top, and make that call again. */
  hasOwnWork?: boolean;
  /** It has begun a tool, which may be no more than the way to its subgraph. */
  hasTool?: boolean;
  /** It is a function that has called a subgraph or a task. Nothing shows what else it has done. */
  mayHaveOwnWork?: boolean;
}

/** A namespace is a path such as "outer:ID|inner:ID". A task's second subgraph adds "|1". */
function lastTaskId(namespace: string): string {
  return namespace.slice(namespace.lastIndexOf(":") + 1);
}

function callerOf(metadata: Record<string, unknown> = {}): string {
  const { langgraph_checkpoint_ns: namespace } = metadata;
  return typeof namespace === "string" ? lastTaskId(namespace) : "";
}

/** The tasks in flight that a successor could go on from. Any other work counts as part of the task that does it. */
export class Tasks {
  readonly #byId = new Map<string, Task>();
  readonly #raisedBy = new WeakMap<Interrupt, string>();
  #changed = new Latch();

  /** `isDurable` says whether the graph in a namespace stores each of its steps. */
  constructor(
    private readonly isDurable: (namespace: string) => boolean,
    private readonly onlyDelegates: (namespace: string) => boolean,
  ) {}

  /** Whether the run is inside a function that a successor would enter again from the top. */
  get nested(): boolean {
    return [...this.#byId.values()].some((task) => task.mayHaveOwnWork);
  }

  /** Whether moving the run now would cut work off. A task with children is taken to be waiting for them, unless it has work of its own. */
  get busy(): boolean {
    for (const task of this.#byId.values()) if (!task.waiting && (!task.children || task.hasOwnWork)) return true;
    return false;
  }

  /** Resolves when a task next comes, goes or gains work of its own. */
  get changed(): Promise<void> {
    return this.#changed.done;
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** Whether a task is part of one with work of its own, which a planned stop lets finish. */
  mustFinish({ parent }: Task): boolean {
    return parent !== undefined && (parent.hasOwnWork === true || this.mustFinish(parent));
  }

  noteOwnWork(id: string): void {
    const task = this.#byId.get(id);
    if (!task || task.hasOwnWork) return;
    task.hasOwnWork = true;
    this.#announce();
  }

  noteTool(id: string): void {
    const task = this.#byId.get(id);
    if (task?.hasTool) this.noteOwnWork(id);
    else if (task) task.hasTool = true;
  }

  isWithin(id: string, ancestorId: string): boolean {
    let ancestor = this.#byId.get(id)?.parent;
    while (ancestor && ancestor.id !== ancestorId) ancestor = ancestor.parent;
    return ancestor !== undefined;
  }

  /** Returns the task if it must wait for leave to begin. */
  add(namespace: string, isCall: boolean): Task | undefined {
    const id = lastTaskId(namespace);
    const known = this.#byId.get(id);
    if (known) return known.waiting ? known : undefined;
    const enclosing = namespace.split("|").slice(0, -1).join("|");
    const parent = this.#taskAt(enclosing.replace(/(\|\d+)+$/, ""));
    if ((enclosing && !parent) || !(isCall || this.isDurable(enclosing))) return undefined;
    const task = { id, namespace, parent, children: 0, waiting: true };
    if (parent) {
      parent.children++;
      parent.mayHaveOwnWork = !this.onlyDelegates(parent.namespace);
    }
    this.#byId.set(id, task);
    this.#announce();
    return task;
  }

  remove(id: string): void {
    const parent = this.#byId.get(id)?.parent;
    if (parent) parent.children--;
    this.#byId.delete(id);
    this.#announce();
  }

  clear(): void {
    this.#byId.clear();
    this.#announce();
  }

  /** Notes an error that ended one attempt at a task. */
  threw(id: string, error: unknown): void {
    if (isGraphInterrupt(error)) {
      for (const interrupt of error.interrupts) if (!this.#raisedBy.has(interrupt)) this.#raisedBy.set(interrupt, id);
    }
    // An interrupt or a command is stored as a write. After any other error, the task may sleep until a retry.
    if (!isGraphBubbleUp(error)) this.remove(id);
  }

  /** The task that called `interrupt`. Each task around it passes the interrupt on as its own. */
  raisedBy(interrupt: Interrupt): string | undefined {
    return this.#raisedBy.get(interrupt);
  }

  #taskAt(namespace: string): Task | undefined {
    if (!namespace) return undefined;
    if (isTemporary(namespace)) return this.#byId.get(lastTaskId(namespace));
    // A subgraph with `checkpointer: true` has its task's namespace without the IDs.
    return [...this.#byId.values()].find((task) => task.namespace.replace(/:[^|]*/g, "") === namespace);
  }

  #announce(): void {
    this.#changed.fire();
    this.#changed = new Latch();
  }
}

/** Sees each task begin, and makes it wait for `admit`. A checkpointer learns of a task only when it has ended. */
export class TaskWatcher extends BaseCallbackHandler {
  name = "agentdrain";
  override awaitHandlers = true;
  /** Maps LangChain's run IDs, of attempts at tasks and of their tools, to task IDs. */
  readonly #attempts = new Map<string, string>();
  readonly #tasks: Tasks;
  readonly #owned: Ownership;
  readonly #admit: (task: Task) => Promise<void>;

  constructor(tasks: Tasks, owned: Ownership, admit: (task: Task) => Promise<void>) {
    super();
    this.#tasks = tasks;
    this.#owned = owned;
    this.#admit = admit;
    // LangChain reads this when a callback has thrown, prints the error, and throws it again. A handoff is no error to print.
    Object.defineProperty(this, "raiseError", { get: () => (owned.signal.throwIfAborted(), true) });
  }

  override copy(): this {
    return this;
  }

  override async handleChainStart(
    _chain: unknown,
    _inputs: unknown,
    runId: string,
    _parentRunId?: string,
    tags: string[] = [],
    metadata: Record<string, unknown> = {},
  ): Promise<void> {
    const { langgraph_checkpoint_ns: namespace, langgraph_path: path } = metadata;
    if (typeof namespace !== "string" || !tags.some((tag) => tag.startsWith("graph:step:"))) return;
    this.#attempts.set(runId, lastTaskId(namespace));
    // A run cannot move until its effects end, so a task that is part of one must never be held.
    if (this.#owned.insideEffect) return;
    const task = this.#tasks.add(namespace, Array.isArray(path) && path.at(-1) === true);
    if (task) await this.#admit(task);
  }

  /** LangChain calls this for chat models too. */
  override handleLLMStart(
    _model: unknown,
    _prompts: unknown,
    _runId: string,
    _parentRunId?: string,
    _extra?: unknown,
    _tags?: string[],
    metadata?: Record<string, unknown>,
  ): void {
    this.#tasks.noteOwnWork(callerOf(metadata));
  }

  override handleToolStart(
    _tool: unknown,
    _input: unknown,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    metadata?: Record<string, unknown>,
  ): void {
    this.#attempts.set(runId, callerOf(metadata));
    this.#tasks.noteTool(callerOf(metadata));
  }

  override handleToolEnd(_output: unknown, runId: string): void {
    this.#tasks.noteOwnWork(this.#attempts.get(runId) ?? "");
    this.#attempts.delete(runId);
  }

  override handleToolError(error: unknown, runId: string): void {
    this.handleToolEnd(error, runId);
  }

  override handleChainEnd(_outputs: unknown, runId: string): void {
    this.#attempts.delete(runId);
  }

  override handleChainError(error: unknown, runId: string): void {
    const id = this.#attempts.get(runId);
    this.#attempts.delete(runId);
    if (id) this.#tasks.threw(id, error);
  }
}
