// Usage: bridge.mjs NODE_MODULES COMMAND...
// Runs an agent with ACP's official SDK as its client, and takes orders on stdio in LSP's framing.
// Each line from the agent is first checked against the SDK's schema. Exits as the agent does.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { WritableStream } from "node:stream/web";

const [modules, command, ...words] = process.argv.slice(2);
const agent = spawn(command, words, { stdio: ["pipe", "pipe", "inherit"] });
const require = createRequire(join(modules, "index.js"));
const acp = require("@agentclientprotocol/sdk");
const Ajv = require("ajv/dist/2020");
const rpc = require("vscode-jsonrpc/node");

const schema = JSON.parse(readFileSync(join(modules, "@agentclientprotocol/sdk/schema/v1/schema.json")));
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: 0 } });
ajv.addSchema({ $defs: schema.$defs }, "acp");

const test = rpc.createMessageConnection(process.stdin, process.stdout);
const methodOf = new Map();

// The schema's root lets any message pass as an extension, so each is held to its own method's type.
function check(value, method, suffix) {
  const fits = ([name, type]) => type["x-method"] === method && suffix.test(name);
  const name = method === undefined ? "Error" : Object.entries(schema.$defs).find(fits)?.[0];
  if (!name) throw new Error("the protocol has no such method");
  if (!ajv.validate(`acp#/$defs/${name}`, value)) throw new Error(`not a ${name}: ${ajv.errorsText()}`);
}

createInterface({ input: agent.stdout }).on("line", (line) => {
  try {
    const message = JSON.parse(line);
    if (message.jsonrpc !== "2.0") throw new Error("not JSON-RPC 2.0");
    if (message.method) check(message.params, message.method, "id" in message ? /Request$/ : /Notification$/);
    else if (message.error) check(message.error);
    else check(message.result, methodOf.get(message.id) ?? "", /Response$/);
    if (message.error && !methodOf.has(message.id)) test.sendNotification("bridge/error", message.error);
  } catch (error) {
    test.sendNotification("bridge/fault", { fault: `${line.slice(0, 400)}: ${error.message.slice(0, 400)}` });
  }
});

const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
const writer = stream.writable.getWriter();
const writable = new WritableStream({
  write(message) {
    if (message.method) methodOf.set(message.id, message.method);
    return writer.write(message);
  },
});

const client = acp.client({ name: "tests" });
client.onNotification("session/update", ({ method, params }) => void test.sendNotification(method, params));
for (const method of ["session/request_permission", "fs/read_text_file", "fs/write_text_file"]) {
  client.onRequest(method, ({ params, signal }) => {
    signal.addEventListener("abort", () => test.sendNotification("bridge/withdrawn", params));
    return test.sendRequest(method, params).catch((error) => {
      throw new acp.RequestError(error.code, error.message);
    });
  });
}
const connection = client.connect({ readable: stream.readable, writable });

test.onRequest((method, params) =>
  connection.agent.request(method, params).catch((error) => {
    throw new rpc.ResponseError(error.code ?? -32099, error.message);
  }),
);
test.onNotification((method, params) => connection.agent.notify(method, params));
test.onNotification("bridge/bytes", ({ hex }) => agent.stdin.write(hex, "hex"));
test.onNotification("bridge/signal", ({ name }) => agent.kill(name));
test.listen();

process.stdin.on("end", () => agent.stdin.end());
agent.on("close", (code) => {
  process.exitCode = code ?? 128;
  process.stdin.destroy();
});
