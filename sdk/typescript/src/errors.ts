import type { RunInfo } from "./types.js";

export type StopReason = "handed_off" | "parked" | "cancelled" | "fenced" | "ended";

/** This process no longer has the run. Let it end the handler, whose outcome is then ignored. */
export class Stopped extends Error {
  override name = "Stopped";

  constructor(readonly reason: StopReason) {
    super(`the run is no longer here: ${reason}`);
  }
}

const statuses = { invalid: 400, not_found: 404, expired: 404, fenced: 409, conflict: 409, too_large: 413, refused: 503, unavailable: 503 };

export type ErrorCode = keyof typeof statuses;

/** A refusal by the sidecar or the ledger. */
export class AgentdrainError extends Error {
  override name = "AgentdrainError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    /** The HTTP status that suits it. */
    readonly status: number = statuses[code],
  ) {
    super(message);
  }
}

export function unreachable(cause: unknown): AgentdrainError {
  return new AgentdrainError("unavailable", `the sidecar is unreachable: ${String(cause)}`);
}

export function notASidecar(status: number): AgentdrainError {
  return new AgentdrainError("invalid", `the sidecar's address answered with status ${status}`, status);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof AgentdrainError && error.code === code;
}

/** The outcome of a run that ended without a result. */
export class RunError extends Error {
  override name = "RunError";

  constructor(
    readonly info: RunInfo,
    detail = info.cause,
  ) {
    super(`run ${JSON.stringify(info.id)} is ${info.state}${detail ? `: ${detail}` : ""}`);
  }
}

/** Throw it from an effect that is proved not to have happened. Any other error leaves the outcome unknown. */
export class NotDone extends Error {
  override name = "NotDone";
}
