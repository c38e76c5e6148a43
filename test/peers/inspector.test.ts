// The Inspector's CLI gets through a gateway what it gets from the server itself.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { answerOf, assertListed, type Result } from "./compare.ts";
import { hostBoth, program, scratchFolder, type Hosted } from "./gateway.ts";

const { files, everything, filesystem } = await hostBoth();
const env = { PATH: process.env.PATH, HOME: scratchFolder() };

async function inspect(...args: string[]): Promise<Result> {
  const { stdout } = await promisify(execFile)(process.execPath, [program("mcp-inspector"), "--cli", ...args], { env });
  return JSON.parse(stdout) as Result;
}

function compare(name: string, server: Hosted, request: string[], check: (through: Result, direct: Result, modern: boolean) => void) {
  test(`Inspector, ${name}: ${request[0]}`, async () => {
    const direct = await inspect(server.command, ...server.args, "--method", ...request);
    for (const era of ["legacy", "modern"]) {
      const header = `Authorization: ${server.headers.Authorization}`;
      check(await inspect(server.url.href, "--protocol-era", era, "--header", header, "--method", ...request), direct, era === "modern");
    }
  });
}

const same = (through: Result, direct: Result) => assert.deepEqual(answerOf(through), answerOf(direct));

// The Inspector declares roots, which a gateway keeps from a hosted server.
function sameTools(through: Result, direct: Result, modern: boolean) {
  assertListed("tools", through, { tools: (direct.tools as Result[]).filter((tool) => tool.name !== "get-roots-list") }, modern);
}

compare("server-everything", everything, ["tools/list"], sameTools);
compare("server-everything", everything, ["tools/call", "--tool-name", "get-sum", "--tool-arg", "a=2", "b=3"], same);
compare("server-everything", everything, ["resources/read", "--uri", "demo://resource/static/document/architecture.md"], same);
compare("server-everything", everything, ["prompts/get", "--prompt-name", "simple-prompt"], same);
compare("server-filesystem", filesystem, ["tools/list"], sameTools);
compare("server-filesystem", filesystem, ["tools/call", "--tool-name", "read_text_file", "--tool-arg", `path=${join(files, "note.txt")}`], same);
