// Runs one script against each server in .mcp.json, and prints everything that the client saw.
// Usage: node stdio_client.mjs 1|2, for that major version of the SDK.
import { readFileSync } from "node:fs";

const isOld = process.argv[2] === "1";
const sdk = (old, current) => import(`@modelcontextprotocol/${isOld ? old : current}`);
const { Client } = await sdk("sdk/client/index.js", "client");
const { StdioClientTransport } = await sdk("sdk/client/stdio.js", "client/stdio");
const types = await import("@modelcontextprotocol/sdk/types.js");

const seen = {};
let client, record;

async function call(name, args = {}, options = {}) {
  const request = { name, arguments: args };
  const result = await (isOld ? client.callTool(request, undefined, options) : client.callTool(request, options));
  return (record[name] = result);
}

// The tool goes on for a minute after its first report of progress, unless it is cancelled.
async function cancel(name, args) {
  const abort = new AbortController();
  const options = { signal: abort.signal, onprogress: () => abort.abort("enough") };
  record.cancelled = await call(name, args, options).catch((error) => error.message);
}

const scripts = {
  async everything() {
    await call("echo", { message: "héllo \u{1f600}\n " });
    await call("get-sum", { a: 1.5, b: 2e30 });
    await call("get-tiny-image");
    await call("get-structured-content", { location: "Chicago" });
    await call("trigger-sampling-request", { prompt: "Say hello" });
    await call("trigger-elicitation-request");
    // The SDK drops a report that it reads together with the result, so only the first counts.
    const onprogress = (report) => (record.progress ??= report);
    await call("trigger-long-running-operation", { duration: 1, steps: 2 }, { onprogress });
    await cancel("trigger-long-running-operation", { duration: 60, steps: 600 });
    record.resources = await client.listResources();
    record.resource = await client.readResource({ uri: record.resources.resources[0].uri });
    record.prompt = await client.getPrompt({ name: "simple-prompt" });
    if (!isOld) return;
    const request = { name: "simulate-research-query", arguments: { topic: "tasks" } };
    for await (const message of client.experimental.tasks.callToolStream(request, undefined, { task: { ttl: 60000 } }))
      if (message.type !== "taskStatus") (record.task ??= []).push(message.result?.content ?? message.type);
  },
  async filesystem() {
    await call("write_file", { path: `${process.cwd()}/files/note`, content: "one\r\n".repeat(100000) });
    await call("read_text_file", { path: `${process.cwd()}/files/note` });
    await call("list_directory", { path: "/" });
  },
  async memory() {
    const entities = [{ name: "a", entityType: "letter", observations: ["first"] }];
    await call("create_entities", { entities });
    await call("read_graph");
    await call("delete_entities", { entityNames: ["a"] });
  },
  async current() {
    await call("ask");
    await cancel("wait");
    await call("cancellations");
    record.resource = await client.readResource({ uri: "note://one" });
  },
};

for (const [name, server] of Object.entries(JSON.parse(readFileSync(".mcp.json")).mcpServers)) {
  const capabilities = { sampling: {}, elicitation: { form: {} } };
  const mode = name === "current" ? { pin: "2026-07-28" } : "auto";
  client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler(isOld ? types.CreateMessageRequestSchema : "sampling/createMessage", () => {
    return { role: "assistant", model: "m", content: { type: "text", text: "sampled" } };
  });
  client.setRequestHandler(isOld ? types.ElicitRequestSchema : "elicitation/create", () => {
    return { action: "accept", content: { name: "elicited" } };
  });
  await client.connect(new StdioClientTransport(server));
  record = seen[name] = { tools: await client.listTools() };
  await scripts[name]();
  await client.close();
}
console.log(JSON.stringify(seen));
