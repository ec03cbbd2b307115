// Usage: mcp-server.js KEY URL. Its one tool posts to the URL, and gives the status or the error's code.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const [key, url] = process.argv.slice(2);
const request = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: '{"queries": ["shoes"]}' };
const server = new McpServer({ name: "server", version: "1" });
server.registerTool("call", {}, async () => {
  const outcome = await fetch(url, request).then(
    (reply) => reply.text().then(() => reply.status),
    (error) => error.cause.code,
  );
  return { content: [{ type: "text", text: String(outcome) }] };
});
await server.connect(new StdioServerTransport());
