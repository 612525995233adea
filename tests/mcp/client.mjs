// Uses a server over HTTP with an official SDK, and prints what it got. Usage: client.mjs 1|2|sse URL
// As the conformance tool's client, it calls each tool. Otherwise the calls are those in $CALLS.
const [kind, url] = process.argv.slice(2);
const load = (name) => import(`@modelcontextprotocol/${name}`);
const capabilities = { sampling: {}, elicitation: { form: { applyDefaults: true } } };
const info = { name: "test", version: "1" };
const sample = async () => ({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } });
const elicit = async () => ({ action: "accept", content: {} });
let client, transport;

if (kind === "2") {
  const sdk = await load("client");
  client = new sdk.Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("sampling/createMessage", sample);
  client.setRequestHandler("elicitation/create", elicit);
  transport = new sdk.StreamableHTTPClientTransport(new URL(url));
} else {
  const types = await load("sdk/types.js");
  client = new (await load("sdk/client/index.js")).Client(info, { capabilities });
  client.setRequestHandler(types.CreateMessageRequestSchema, sample);
  client.setRequestHandler(types.ElicitRequestSchema, elicit);
  transport =
    kind === "sse"
      ? new (await load("sdk/client/sse.js")).SSEClientTransport(new URL(url))
      : new (await load("sdk/client/streamableHttp.js")).StreamableHTTPClientTransport(new URL(url));
}
await client.connect(transport);
const { tools } = await client.listTools();
const sum = (tool) => (tool.name === "add_numbers" ? { a: 1, b: 2 } : {});
const calls = process.env.CALLS ? JSON.parse(process.env.CALLS) : tools.map((tool) => [tool.name, sum(tool)]);
const results = [];
for (const [name, values] of calls) results.push(await client.callTool({ name, arguments: values }));
console.log(JSON.stringify({ tools, results, version: transport.protocolVersion }));
await client.close();
process.exit(0);
