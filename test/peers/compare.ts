import assert from "node:assert/strict";

export type Result = Record<string, unknown>;

/** Drops what describes the connection and not the answer. */
export function answerOf(result: Result): Result {
  const envelope = ["_meta", "resultType", "ttlMs", "cacheScope"];
  return Object.fromEntries(Object.entries(result).filter(([key]) => !envelope.includes(key)));
}

/**
 * Asserts that the gateway lists every entry that the server does, but for tools that require tasks. It may list
 * more, since it declares sampling and elicitation. 2026-07-28 has no `execution`, so a modern client drops it.
 */
export function assertListed(key: string, through: Result, direct: Result, modern: boolean) {
  const entries = (result: Result) => new Map((result[key] as Result[]).map((entry) => [entry.name, entry]));
  const [got, want] = [entries(through), entries(direct)];
  assert.ok(want.size > 0, `the server has no ${key}`);
  for (const [name, entry] of want) {
    if ((entry.execution as Result | undefined)?.taskSupport === "required") {
      assert.equal(got.get(name), undefined);
      continue;
    }
    const expected = { ...entry };
    if (modern) delete expected.execution;
    assert.deepEqual(got.get(name), expected);
  }
}
