import { createHash } from "node:crypto";

/** The hex SHA-256 of bytes or text as they are, and of any other value as JSON with sorted keys. */
export function digest(fingerprint: unknown): string | undefined {
  if (fingerprint === undefined) return undefined;
  const isRaw = typeof fingerprint === "string" || fingerprint instanceof Uint8Array;
  return createHash("sha256")
    .update(isRaw ? fingerprint : canonicalJson(fingerprint, "fingerprint", []))
    .digest("hex");
}

/** JSON.stringify would turn every Map into {} and every NaN into null, and so let different calls match. */
function canonicalJson(given: unknown, path: string, parents: unknown[]): string {
  const refuse = (what: string): TypeError => new TypeError(`${path} is ${what}, which has no stable JSON: pass plain data`);
  if (parents.includes(given)) throw refuse("a cycle");
  const value = hasToJson(given) ? given.toJSON() : given;
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return JSON.stringify(value);
  if (typeof value !== "object") throw refuse(typeof value === "number" ? String(value) : `of type ${typeof value}`);

  const child = (item: unknown, step: string): string => canonicalJson(item, path + step, [...parents, given]);
  if (Array.isArray(value)) return `[${Array.from(value, (item, i) => child(item, `[${i}]`)).join(",")}]`;
  if (!isPlainObject(value)) throw refuse(`an instance of ${value.constructor.name}`);
  const fields = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, item]) => `${JSON.stringify(name)}:${child(item, `[${JSON.stringify(name)}]`)}`);
  return `{${fields.join(",")}}`;
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown } | null | undefined)?.toJSON === "function";
}

/** It does not compare with Object.prototype, since an object from a `vm` context has another. */
function isPlainObject(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
