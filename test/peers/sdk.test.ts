// Both TypeScript SDKs get through a gateway what they get from the server itself.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { answerOf, assertListed, type Result } from "./compare.ts";
import { hostBoth, type Hosted } from "./gateway.ts";

/** What the two SDKs' clients share. */
interface Peer {
  listTools(): Promise<Result>;
  listResources(): Promise<Result>;
  listResourceTemplates(): Promise<Result>;
  listPrompts(): Promise<Result>;
  readResource(params: { uri: string }): Promise<Result>;
  getPrompt(params: { name: string; arguments?: Record<string, string> }): Promise<Result>;
  close(): Promise<void>;
  call(name: string, args: Result, onprogress?: (progress: Result) => void): Promise<Result>;
}
type Connect = (server: Hosted, direct: boolean) => Promise<Peer>;

const info = { name: "peer", version: "1" };
const capabilities = { sampling: {}, elicitation: {} };
const sample = (request: { params: { messages: unknown } }) =>
  ({ role: "assistant", model: "echo", content: { type: "text", text: JSON.stringify(request.params.messages) } }) as const;
const elicit = () => ({ action: "accept", content: { name: "elicited" } }) as const;

const connectV1: Connect = async ({ command, args, url, headers }, direct) => {
  const client = new ClientV1(info, { capabilities });
  client.setRequestHandler(CreateMessageRequestSchema, sample);
  client.setRequestHandler(ElicitRequestSchema, elicit);
  await client.connect(direct ? new StdioV1({ command, args, stderr: "ignore" }) : new HttpV1(url, { requestInit: { headers } }));
  const call: Peer["call"] = (name, input, onprogress) => client.callTool({ name, arguments: input }, undefined, { onprogress });
  return Object.assign(client, { call });
};

const connectV2 = (mode: "legacy" | "auto"): Connect => async ({ command, args, url, headers }, direct) => {
  const client = new v2.Client(info, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("sampling/createMessage", sample);
  client.setRequestHandler("elicitation/create", elicit);
  await client.connect(direct ? new StdioV2({ command, args, stderr: "ignore" }) : new v2.StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  const call: Peer["call"] = (name, input, onprogress) => client.callTool({ name, arguments: input }, { onprogress });
  return Object.assign(client, { call });
};

async function connectBothWays(t: TestContext, connect: Connect, server: Hosted, modern: boolean) {
  const [direct, through] = await Promise.all([connect(server, true), connect(server, false)]);
  t.after(() => Promise.all([direct.close(), through.close()]));
  return {
    through,
    listed: (key: string, list: (peer: Peer) => Promise<Result>) =>
      t.test(key, async () => assertListed(key, await list(through), await list(direct), modern)),
    same: (what: string, holds: RegExp, ask: (peer: Peer) => Promise<Result>) =>
      t.test(what, async () => {
        const want = answerOf(await ask(direct));
        assert.match(JSON.stringify(want), holds);
        assert.deepEqual(answerOf(await ask(through)), want);
      }),
  };
}

const { files, everything, filesystem } = await hostBoth();

for (const [sdk, connect, modern] of [
  ["v1", connectV1, false],
  ["v2", connectV2("legacy"), false],
  ["v2 at 2026-07-28", connectV2("auto"), true],
] as const) {
  test(`SDK ${sdk} and server-everything`, async (t) => {
    const { through, listed, same } = await connectBothWays(t, connect, everything, modern);
    await listed("tools", (peer) => peer.listTools());
    await listed("resources", (peer) => peer.listResources());
    await listed("resourceTemplates", (peer) => peer.listResourceTemplates());
    await listed("prompts", (peer) => peer.listPrompts());
    await same("text", /Echo/, (peer) => peer.call("echo", { message: "naïve\n\"text\"" }));
    await same("an image", /image\/png/, (peer) => peer.call("get-tiny-image", {}));
    await same("structured content", /temperature/, (peer) => peer.call("get-structured-content", { location: "Chicago" }));
    await same("resource links", /resource_link/, (peer) => peer.call("get-resource-links", { count: 2 }));
    await same("a resource", /markdown/, (peer) => peer.readResource({ uri: "demo://resource/static/document/architecture.md" }));
    await same("a prompt", /Oslo/, (peer) => peer.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }));
    await same("progress", /"progress":2/, async (peer) => {
      const steps: Result[] = [];
      const result = await peer.call("trigger-long-running-operation", { duration: 0.9, steps: 3 }, ({ progress, total }) => steps.push({ progress, total }));
      return { ...result, steps: steps.slice(0, 2) }; // A client may drop the last, which comes with the result.
    });

    const sampling = (peer: Peer) => peer.call("trigger-sampling-request", { prompt: "sampled" });
    const elicitation = (peer: Peer) => peer.call("trigger-elicitation-request", {});
    if (modern) {
      await t.test("a question that can't cross eras fails the call", async () => {
        for (const ask of [sampling, elicitation]) assert.equal((await ask(through)).isError, true);
      });
    } else {
      await same("sampling", /sampled/, sampling);
      await same("elicitation", /elicited/, elicitation);
    }
  });

  test(`SDK ${sdk} and server-filesystem`, async (t) => {
    const { listed, same } = await connectBothWays(t, connect, filesystem, modern);
    await listed("tools", (peer) => peer.listTools());
    await same("a write", /wrote/, (peer) => peer.call("write_file", { path: join(files, "new.txt"), content: "written" }));
    await same("a read", /second line/, (peer) => peer.call("read_text_file", { path: join(files, "note.txt") }));
    await same("the tool's own failure", /"isError":true/, (peer) => peer.call("read_text_file", { path: join(files, "missing.txt") }));
  });
}
