import assert from "node:assert/strict";

export type Result = Record<string, unknown>;

/** Drops what describes the connection and not the answer. */
export function answerOf(result: Result): Result {
  const envelope = ["_meta", "resultType", "ttlMs", "cacheScope"];
  return Object.fromEntries(Object.entries(result).filter(([key]) => !envelope.includes(key)));
}

/**
 * Asserts that the gateway lists every entry that the server does. It may list more, since it
 * declares sampling and elicitation. It relays no tasks, so a tool's `execution` is left out.
 */
export function assertListed(key: string, through: Result, direct: Result) {
  const entries = (result: Result) =>
    new Map((result[key] as Result[]).map((entry) => [entry.name, { ...entry, execution: undefined }]));
  const taskOnly = (direct[key] as Result[]).filter((entry) => (entry.execution as Result | undefined)?.taskSupport === "required");
  const [got, want] = [entries(through), entries(direct)];
  for (const entry of taskOnly) want.delete(entry.name);
  assert.ok(want.size > 0, `the server has no ${key}`);
  for (const [name, entry] of want) assert.deepEqual(got.get(name), entry);
}
