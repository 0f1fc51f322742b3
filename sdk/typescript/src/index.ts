export { Agent, type AgentOptions } from "./agent.js";
export { AgentdrainError, type ErrorCode, NotDone, RunError, Stopped, type StopReason } from "./errors.js";
export { writeError } from "./http.js";
export type { Handler, Run } from "./run.js";
export type * from "./types.js";
