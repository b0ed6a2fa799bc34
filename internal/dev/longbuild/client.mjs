// Does as a model would: starts the build, and then follows what each result's status line says.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [work, lab] = process.argv.slice(2);
const { LAB, LAB_FAR, LAB_FINGERPRINT } = process.env;
const steps = 180;

const client = new Client({ name: "longbuild", version: "1" });
await client.connect(new StdioClientTransport({
  command: `${work}/hostlink`,
  args: [
    "mcp", "--results", "text", "--run-dir", `${work}/run`,
    "--intake", `admin@${LAB_FAR}`, "--host-key", `${LAB}/id`, "--host-fingerprint", LAB_FINGERPRINT,
  ],
  env: { HOME: work },
}));

const began = Date.now();
let calls = 0, bytes = 0, output = "";

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  const text = result.content[0].text;
  assert.ok(!result.isError, text);
  const status = text.slice(text.lastIndexOf("⟦"));
  calls += 1;
  bytes += Buffer.byteLength(text);
  output += text.slice(0, -status.length);
  console.log(`${Math.round((Date.now() - began) / 1000)} s: ${name} ${status}`);
  return status;
}

async function outage() {
  await sleep(70_000);
  execFileSync(lab, ["cut"]);
  await sleep(40_000);
  execFileSync(lab, ["mend"]);
}

async function build() {
  let status = await call("host_run", { command: `for i in $(seq ${steps}); do echo "step $i"; sleep 1; done; exit 7` });
  while (status.startsWith("⟦running") && calls < 6) {
    const [, id, offset] = status.match(/(out-\d+).* offset (\d+)/);
    status = await call("host_output", { output_id: id, offset: Number(offset), until_exit: true });
  }
  return status;
}

const [status] = await Promise.all([build(), outage()]);
await client.close();
assert.equal(status, "⟦exit 7⟧");
assert.equal(output, Array.from({ length: steps }, (_, i) => `step ${i + 1}\n`).join(""));
console.log(`ok: ${calls} calls, ${bytes} bytes`);
