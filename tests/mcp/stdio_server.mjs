// A server of the official SDK that speaks 2026-07-28 over stdio, which no reference server does yet.
import { McpServer, inputRequired } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
let cancellations = 0;

serveStdio(() => {
  const server = new McpServer({ name: "current", version: "1" });
  server.registerTool("ask", {}, ({ mcpReq }) => {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const messages = [{ role: "user", content: { type: "text", text: "Say hello" } }];
    const inputRequests = {
      name: inputRequired.elicit({ message: "Who?", requestedSchema }),
      greeting: inputRequired.createMessage({ messages, maxTokens: 10 }),
    };
    return mcpReq.inputResponses ? text(mcpReq.inputResponses) : inputRequired({ inputRequests });
  });
  server.registerTool("wait", {}, async ({ mcpReq }) => {
    const cancelled = new Promise((resolve) => mcpReq.signal.addEventListener("abort", () => resolve(++cancellations)));
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
    await mcpReq.notify({ method: "notifications/progress", params });
    return text(await cancelled);
  });
  server.registerTool("cancellations", {}, () => text(cancellations));
  server.registerResource("one", "note://one", {}, (uri) => ({ contents: [{ uri: uri.href, text: "a note" }] }));
  return server;
});
