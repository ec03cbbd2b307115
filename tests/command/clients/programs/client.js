// Usage: client.js CLIENT KEY URL... Posts to each URL with that client, and prints the status or the error's code.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import { fileURLToPath } from "node:url";
import { isMainThread, Worker } from "node:worker_threads";

const [client, key, ...urls] = process.argv.slice(2);
const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
const body = '{"queries": ["shoes"]}';

async function byFetch(url) {
  const reply = await fetch(url, { method: "POST", headers, body });
  await reply.text();
  return reply.status;
}

async function byHttps(url, options) {
  const [reply] = await once(https.request(url, { method: "POST", headers, ...options }).end(body), "response");
  await once(reply.resume(), "end");
  return reply.statusCode;
}

async function byAxios(name, url, options) {
  const { default: axios } = await import(name);
  return (await axios.post(url, body, { headers, validateStatus: null, ...options })).status;
}

async function byUndici(url, options = () => ({})) {
  const undici = await import("undici");
  const reply = await undici.request(url, { method: "POST", headers, body, ...options(undici) });
  await reply.body.text();
  return reply.statusCode;
}

/** The official client starts its server with a bare environment. */
async function byMcpServer(url) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const mcp = new Client({ name: "client", version: "1" });
  const args = [fileURLToPath(new URL("mcp-server.js", import.meta.url)), key, url];
  await mcp.connect(new StdioClientTransport({ command: process.execPath, args }));
  const { content } = await mcp.callTool({ name: "call" });
  await mcp.close();
  return content[0].text;
}

const CLIENTS = {
  fetch: byFetch,
  "fetch in a worker": byFetch,
  "fetch in a worker with a bare environment": byFetch,
  "node:https": byHttps,
  "node:https with a private CA": (url) => byHttps(url, { ca: readFileSync(`${process.env.HOME}/private.pem`) }),
  undici: byUndici,
  "undici's EnvHttpProxyAgent": (url) => byUndici(url, (undici) => ({ dispatcher: new undici.EnvHttpProxyAgent() })),
  axios: (url) => byAxios("axios", url),
  "axios 1.7 with its own agent": (url) => byAxios("axios-1.7", url, { httpsAgent: new https.Agent() }),
  "a server of the MCP client": byMcpServer,
};

if (client.includes("in a worker") && isMainThread) {
  new Worker(new URL(import.meta.url), { argv: process.argv.slice(2), env: client.includes("bare") ? {} : undefined });
} else {
  for (const url of urls) console.log(String(await CLIENTS[client](url).catch((error) => (error.cause ?? error).code)));
}
