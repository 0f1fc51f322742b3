import { Command, type Interrupt } from "@langchain/langgraph";

import type { Ownership } from "../ownership.js";
import { Questions } from "../questions.js";
import { parseOrText, type Question } from "./progress.js";

/** An interrupt, with the task that called `interrupt`. */
export interface Raised {
  interrupt: Interrupt;
  task: string;
}

/** How LangGraph stores a task's error. */
export interface Failure {
  name: string;
  message: string;
}

/** A thrown NodeInterrupt has no ID. */
function idOf({ interrupt, task }: Raised): string {
  return interrupt.id ?? task;
}

export function toQuestion(raised: Raised, key = idOf(raised)): Question {
  const { value, response_schema: responseSchema } = raised.interrupt as { value?: unknown; response_schema?: unknown };
  return { id: idOf(raised), key, task: raised.task, payload: JSON.stringify(value) ?? "null", responseSchema };
}

function nextKey({ id, key }: Question): string {
  return `${id}.${Number(key.slice(id.length + 1) || 1) + 1}`;
}

/** When one task fails, LangGraph aborts its siblings with these errors. They say nothing of the siblings' answers. */
function isAbort({ name, message }: Failure): boolean {
  return name === "AbortError" || message === "Abort" || message === "Aborted";
}

/**
 * A graph's interrupts, as the run's questions. An answer stays in the ledger, and is given to each invoke, until its task
 * has stored it by finishing or by interrupting again. So an answer that a task rejects is never in the checkpointer.
 */
export class Interrupts {
  readonly #questions: Map<string, Question>;
  readonly #ledger: Questions;
  /** The answers for the next invoke, or the one in flight, by interrupt ID. */
  readonly #answers = new Map<string, string>();
  readonly #rejections = new Map<Question, Failure>();
  /** The interrupts that have reached the root graph in this invoke. */
  readonly #surfaced = new Set<string>();

  constructor(
    private readonly owned: Ownership,
    questions: Question[] = [],
  ) {
    this.#ledger = new Questions(owned);
    this.#questions = new Map(questions.map((question) => [question.id, question]));
  }

  get questions(): Question[] {
    return [...this.#questions.values()];
  }

  add(question: Question): void {
    this.#questions.set(question.id, question);
  }

  clear(): void {
    this.#drop(() => true);
  }

  /** Opens the questions, reads any answers, and announces those that are new. */
  async ask(signal: string): Promise<{ answered: boolean; announced: boolean }> {
    let announced = false;
    for (const question of this.questions) {
      const standing = question.signalled ?? (await this.#ledger.open(question.key, question.payload, { signal }));
      if (question.signalled !== undefined || Buffer.isBuffer(standing)) this.#answers.set(question.id, standing.toString());
    }
    for (const question of this.questions.filter((question) => !question.announced)) {
      const { id, key, payload, responseSchema } = question;
      await this.owned.emit(JSON.stringify({ interrupt: { id, value: parseOrText(payload), key, response_schema: responseSchema } }));
      question.announced = announced = true;
    }
    return { answered: this.#answers.size > 0, announced };
  }

  /** Parks the run, and throws. If it returns, ask again. */
  park(): Promise<void> {
    return this.#ledger.awaitAnswer();
  }

  /** Returns the input that resumes the graph. Only a map can carry null or false, and it keeps each answer to its own task. */
  resume(): Command | null {
    this.#surfaced.clear();
    this.#rejections.clear();
    const answers = [...this.#answers].filter(([id]) => id !== this.#questions.get(id)?.task);
    return answers.length ? new Command({ resume: Object.fromEntries(answers.map(([id, text]) => [id, parseOrText(text)])) }) : null;
  }

  /** LangGraph stores each entry of a resume map as the write of a task with the interrupt's ID, and never reads it. */
  isResumeEntry(taskId: string): boolean {
    return this.#answers.has(taskId) && this.#questions.get(taskId)?.task !== taskId;
  }

  /** Notes that a task has stopped at interrupts, its own or its children's. */
  interrupted(taskId: string, interrupts: Raised[], namespaceIsRoot: boolean): void {
    const ids = new Set(interrupts.map(idOf));
    this.#drop(({ id, task }) => task === taskId && !ids.has(id));
    for (const raised of interrupts) {
      const known = this.#questions.get(idOf(raised));
      if (!known) this.add(toQuestion(raised));
      else if (this.#answers.delete(known.id)) this.add(toQuestion(raised, nextKey(known)));
      if (namespaceIsRoot) this.#surfaced.add(idOf(raised));
    }
  }

  /** Notes that a task's output is stored. `isWithin` says whether it was part of another task. */
  finished(taskId: string, isWithin: (ancestorId: string) => boolean): void {
    this.#drop(({ task }) => task === taskId);
    for (const question of this.#answered()) if (isWithin(question.task)) question.actedOn = true;
  }

  failed(taskId: string, failure: Failure): void {
    if (isAbort(failure)) return;
    for (const question of this.#answered()) if (question.task === taskId) this.#rejections.set(question, failure);
  }

  /** After an invoke that returned, drops the questions that the graph no longer waits for. */
  keepSurfaced(): void {
    this.#drop(({ id }) => !this.#surfaced.has(id));
  }

  /** After an invoke that threw, opens the questions again whose tasks threw on their answers. It returns whether there were any. */
  async reopenRejected(error: unknown): Promise<boolean> {
    const rejected = [...this.#rejections].filter(([{ id, actedOn }]) => this.#answers.has(id) && !actedOn);
    for (const [question, { name, message }] of rejected) {
      const [run, key] = [JSON.stringify(this.owned.run), JSON.stringify(question.key)];
      this.owned.log(`agentdrain: run ${run} rejected the answer to question ${key}, which is open again`, error);
      this.#answers.delete(question.id);
      if (question.signalled === undefined) await this.#ledger.reopen(question.key, `${name}: ${message}`, {});
      delete question.signalled;
    }
    return rejected.length > 0;
  }

  #answered(): Question[] {
    return [...this.#answers.keys()].flatMap((id) => this.#questions.get(id) ?? []);
  }

  #drop(matches: (question: Question) => boolean): void {
    for (const { id } of this.questions.filter(matches)) {
      this.#questions.delete(id);
      this.#answers.delete(id);
    }
  }
}
