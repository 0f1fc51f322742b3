import { Scope, until } from "./abort.js";

const leastReserveMs = 50;

/** The signal aborts when its share of the cleanup budget is spent. */
export type Close = (signal: AbortSignal) => unknown;

export interface Closer {
  name: string;
  close: Close;
}

/** Gives each step what is left of the budget, less a reserve for each later one, and returns their failures. */
export async function closeAll(steps: Closer[], budgetMs: number): Promise<Error[]> {
  const end = performance.now() + budgetMs;
  const reserve = Math.max(leastReserveMs, budgetMs / (2 * steps.length));
  const failures: Error[] = [];
  for (const [i, { name, close }] of steps.entries()) {
    const share = Math.max(reserve, end - performance.now() - (steps.length - 1 - i) * reserve);
    try {
      await new Scope().run((signal) => until(signal, Promise.resolve(close(signal))), share);
    } catch (cause) {
      failures.push(new Error(`closing ${name}: ${String(cause)}`, { cause }));
    }
  }
  return failures;
}
