// A server for 2026-07-28 on the port in $PORT, made with the official SDK.
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";

const properties = { message: { type: "string", "x-mcp-header": "Message" } };
const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "new", version: "1" });
  for (const name of ["echo", "get-env"])
    server.registerTool(name, { inputSchema: fromJsonSchema({ type: "object", properties }) }, ({ message }) => ({
      content: [{ type: "text", text: message ?? "" }],
    }));
  return server;
});
createServer(toNodeHandler(handler)).listen(process.env.PORT);
