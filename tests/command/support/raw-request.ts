import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";

/** Unlike `fetch`, sends the path and headers as written and decodes nothing. */
export async function rawRequest(origin, path, { body, ...options } = {}) {
  const [response] = await once(request(origin, { path, ...options }).end(body), "response");
  const { statusCode: status, statusMessage, headers, rawHeaders } = response;
  return { status, statusMessage, headers, rawHeaders, body: await buffer(response) };
}
