import { inspect } from "node:util";

export type Log = (message: string, error: unknown) => void;

/** An error may quote a user's text. So control characters are escaped, and later lines are indented so that none passes for an entry. */
export const logToConsole: Log = (message, error) => {
  const escape = (character: string): string =>
    character === "\n" ? "\n  " : `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  console.error(`${message}: ${inspect(error)}`.replace(/\p{Cc}/gu, escape));
};
