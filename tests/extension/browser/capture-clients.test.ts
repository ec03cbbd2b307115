import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { inEachBrowser, watchConsole } from "./support";
import { AFTER_THREE_SCRAPES, expectAccount, openLocalPage, threeScrapes } from "./support/capture";

const AXIOS = readFileSync(new URL("../../../node_modules/axios/dist/axios.min.js", import.meta.url), "utf8");

const PAGE = `<!doctype html><script src="/axios.js"></script><script>
  const send = (request) => fetch(request.url, request);
  const parse = async (bytes) => JSON.parse(await new Blob([bytes].flat()).text());
  const xhr = (request, responseType, sender = new XMLHttpRequest()) => new Promise((resolve, reject) => {
    sender.open(request.method, request.url);
    for (const header of Object.entries(request.headers)) sender.setRequestHeader(...header);
    sender.responseType = responseType;
    sender.onload = () => resolve(sender.response);
    sender.onerror = reject;
    sender.send(request.body);
  });
  const reused = new XMLHttpRequest();
  const savedFetch = fetch;
</script>`;

/** Each is the body of an async function of `request`, and gives the parsed reply. */
const READERS = {
  "fetch with a string": "return (await send(request)).json()",
  "fetch with a URL": "return (await fetch(new URL(request.url), request)).json()",
  "fetch with a Request": "return (await fetch(new Request(request.url, request))).json()",
  "fetch with a fragment": "return (await fetch(request.url + '#part', request)).json()",
  "fetch with Headers and a Blob":
    "return (await send({ ...request, headers: new Headers(request.headers), body: new Blob([request.body]) })).json()",
  "a fetch saved earlier": "return (await savedFetch(request.url, request)).json()",
  "text()": "return JSON.parse(await (await send(request)).text())",
  "arrayBuffer()": "return parse(await (await send(request)).arrayBuffer())",
  "bytes()": "return parse(await (await send(request)).bytes())",
  "blob()": "return parse(await (await send(request)).blob())",
  "a reply and its clone": "const reply = await send(request); await reply.clone().text(); return reply.json()",
  "only a clone": "return (await send(request)).clone().json()",
  "a reply read later":
    "const reply = await send(request); await new Promise((go) => setTimeout(go, 50)); return reply.json()",
  "a stream's reader": `const reader = (await send(request)).body.getReader();
    const chunks = [];
    for (let read = await reader.read(); !read.done; read = await reader.read()) chunks.push(read.value);
    return parse(chunks)`,
  "a stream's reader with its own buffer": `const reader = (await send(request)).body.getReader({ mode: "byob" });
    const chunks = [];
    for (let read; !(read = await reader.read(new Uint8Array(64))).done; ) chunks.push(read.value);
    return parse(chunks)`,
  "for await over the stream": "return parse(await Array.fromAsync((await send(request)).body))",
  "pipeThrough()":
    "return parse(await Array.fromAsync((await send(request)).body.pipeThrough(new TextDecoderStream())))",
  "pipeTo()": `const chunks = [];
    await (await send(request)).body.pipeTo(new WritableStream({ write: (chunk) => void chunks.push(chunk) }));
    return parse(chunks)`,
  "tee()": "return new Response((await send(request)).body.tee()[1]).json()",
  "a new Response around the stream":
    "const reply = await send(request); return new Response(reply.body, reply).json()",
  "a look at the stream, then json()": "const reply = await send(request); return reply.body && reply.json()",
  XHR: "return JSON.parse(await xhr(request, ''))",
  "XHR as text": "return JSON.parse(await xhr(request, 'text'))",
  "XHR as json": "return xhr(request, 'json')",
  "XHR as arraybuffer": "return parse(await xhr(request, 'arraybuffer'))",
  "XHR as blob": "return parse(await xhr(request, 'blob'))",
  "one XHR, used again": "return JSON.parse(await xhr(request, '', reused))",
  "synchronous XHR": `const sender = new XMLHttpRequest();
    sender.open(request.method, request.url, false);
    for (const header of Object.entries(request.headers)) sender.setRequestHeader(...header);
    sender.send(request.body);
    return JSON.parse(sender.responseText)`,
  "axios over XHR": "return (await axios({ ...request, data: request.body, adapter: 'xhr' })).data",
  "axios over fetch": "return (await axios({ ...request, data: request.body, adapter: 'fetch' })).data",
};

inEachBrowser("three scrapes", (world) => {
  async function scrapeBy(source) {
    const account = world.sandbox.webscrape.createAccount({ balance: 500 });
    const page = await openLocalPage(world, { "/": PAGE, "/axios.js": AXIOS });
    const messages = watchConsole(page);
    const results = [];
    for (const request of threeScrapes(account)) {
      results.push(await page.evaluate(`(async (request) => { ${source} })(${JSON.stringify(request)})`));
    }
    await expectAccount(world, account, AFTER_THREE_SCRAPES);
    expect(world.sandbox.webscrape.requests).toHaveLength(3);
    expect(messages.filter((message) => !/synchronous/i.test(message))).toEqual([]);
    return results;
  }

  test.each(Object.entries(READERS))("are the same by %s", async (_, source) => {
    const replies = await scrapeBy(source);
    expect(replies.map((reply) => reply.credits_remaining)).toEqual([499, 496, 491]);
  });

  test("are the same when no reply is read", async () => {
    expect(await scrapeBy("return (await send(request)).status")).toEqual([200, 200, 200]);
  });

  test("are the same when the page changes the reply that it parsed", async () => {
    const replies = await scrapeBy("return Object.assign(await (await send(request)).json(), { credits_used: 70 })");
    expect(replies.map((reply) => reply.credits_used)).toEqual([70, 70, 70]);
  });
});
