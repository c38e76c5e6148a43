// The official stdio servers, each behind a real `grantway serve`.
import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";

/** A server, and the two ways to it. */
export interface Hosted {
  command: string;
  args: string[];
  url: URL;
  headers: Record<string, string>;
}

export const program = (name: string) => join(import.meta.dirname, "node_modules", ".bin", name);

/** Returns a folder that lasts until the tests end. */
export function scratchFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "grantway-peers-")));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Hosts a server under its own names until the tests end, and waits until the gateway has listed it. */
export async function host(name: string, ...serverArgs: string[]): Promise<Hosted> {
  const [folder, token, command, args] = [scratchFolder(), randomUUID(), process.execPath, [program(name), ...serverArgs]];
  const sha256 = createHash("sha256").update(token).digest("hex");
  const manifests = Object.entries({
    Tenant: { builtinTools: [] },
    McpServer: { hosted: { command: [command], args }, prefix: "" },
    Agent: { tokens: [{ name: "main", sha256, scopes: ["*"] }] },
    ToolGrant: { subjects: [{ kind: "Agent", name: "peer" }], permissions: ["*"] },
  }).map(([kind, spec]) => JSON.stringify({ apiVersion: "grantway.dev/v1alpha1", kind, metadata: { name: "peer" }, spec }));
  const file = join(folder, "tenant.yaml");
  writeFileSync(file, manifests.join("\n---\n"));

  const gateway = spawn("grantway", ["serve", "-f", file, "--data", join(folder, "data"), "--listen", "127.0.0.1:0", "--ops-listen", ""], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(gateway, "exit");
  after(async () => {
    gateway.kill();
    await exited;
  });

  let log = "";
  const address = await new Promise<string>((resolve, reject) => {
    createInterface(gateway.stderr).on("line", (line) => {
      log += line + "\n";
      const listen = /listen=(\S+)/.exec(log);
      if (listen && log.includes("Tools served")) resolve(listen[1]);
    });
    exited.then(() => reject(new Error(`the gateway exited:\n${log}`)), reject);
  });
  return { command, args, url: new URL(`http://${address}/mcp`), headers: { Authorization: `Bearer ${token}` } };
}

export async function hostBoth() {
  const files = scratchFolder();
  writeFileSync(join(files, "note.txt"), "naïve \"quotes\"\r\nand a second line\n");
  return { files, everything: await host("mcp-server-everything", "stdio"), filesystem: await host("mcp-server-filesystem", files) };
}
