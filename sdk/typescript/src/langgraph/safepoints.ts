import { setImmediate as nextTurn } from "node:timers/promises";

import { Scope, until } from "../abort.js";
import type { Ownership } from "../ownership.js";
import type { Task, Tasks } from "./tasks.js";

/** How long tasks are held while nothing changes. A task in flight may be waiting for one of them, as for a lock. */
const longestStallMs = 30_000;

export interface Snapshot {
  state: string;
  bookmark?: string;
}

/** Stores a graph's progress in the ledger, one checkpoint at a time, and holds new tasks back while the run must move. */
export class SafePoints {
  /** Resolves when every write to the checkpointer so far has landed, and has been applied. */
  #landed: Promise<void> = Promise.resolve();
  #changes = 0;
  #storedChanges = 0;
  /** The checkpoint in flight. One that failed stays, so that all later work fails too. */
  #storing?: Promise<void>;
  #pause?: Promise<void>;
  #holding?: Promise<"stalled" | void>;
  #moving = false;

  /** `snapshot` returns nothing while there is no progress that a successor could go on from. */
  constructor(
    private readonly owned: Ownership,
    private readonly tasks: Tasks,
    private readonly snapshot: () => Snapshot | undefined,
  ) {}

  /** The ledger has asked the run to move, or a checkpoint that may move it is in flight. */
  get moving(): boolean {
    return this.#moving;
  }

  /** Calls `apply` once a write and all those before it have landed, so that no checkpoint names what the checkpointer lacks. */
  afterWrite(write: Promise<unknown>, apply: () => void): void {
    this.#landed = Promise.all([this.#landed, write]).then(apply);
    this.#landed.catch(() => undefined);
  }

  markChanged(): void {
    this.#changes++;
  }

  /** Resolves once the ledger has all progress so far. Callers that come during one checkpoint share the next. */
  async store(): Promise<void> {
    await this.#landed;
    const wanted = this.#changes;
    while (this.#storedChanges < wanted) await this.#checkpoint();
  }

  /** Lets a task begin once what came before it is stored. If the run must move, it waits for that, and throws. */
  async admit(task?: Task): Promise<void> {
    // LangGraph gives a task's result to its caller just before it writes it. Tasks that come together share the pause, and begin together.
    await (this.#pause ??= nextTurn().then(() => (this.#pause = undefined)));
    await this.store();
    while (this.#moving && !(task && this.tasks.mustFinish(task))) {
      this.#holding ??= this.#hold().finally(() => (this.#holding = undefined));
      if ((await this.#holding) === "stalled") break;
    }
    this.owned.signal.throwIfAborted();
    if (task) task.waiting = false;
  }

  /** Stores what an invoke has left. Any task that remains was cut off. */
  async settle(): Promise<void> {
    await this.#landed;
    this.tasks.clear();
    await this.admit();
  }

  /** Moves the run if no work is in flight, and otherwise waits for a change. All held tasks share one call. */
  async #hold(): Promise<"stalled" | void> {
    if (this.#storing || !this.tasks.busy) return this.#checkpoint();
    try {
      await new Scope(this.owned.signal).run((signal) => until(signal, this.tasks.changed), longestStallMs);
    } catch {
      return "stalled";
    }
  }

  #checkpoint(): Promise<void> {
    return (this.#storing ??= this.#write().then(() => (this.#storing = undefined)));
  }

  async #write(): Promise<void> {
    const changes = this.#changes;
    const snapshot = this.snapshot();
    const place = { bookmark: snapshot?.bookmark, nested: this.tasks.nested };
    if (snapshot && this.tasks.busy) {
      this.#moving = await this.owned.checkpointWhileBusy(snapshot.state, place);
    } else if (snapshot) {
      this.#moving = true;
      await this.owned.checkpoint(snapshot.state, place);
      this.#moving = false;
    }
    this.#storedChanges = changes;
  }
}
