import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { APIS } from "../../../sandbox/simulators/apis";
import { asJson } from "./made-up-hosts";
import { startServer } from "./relay-process";

export const PATIENT = { timeout: 30_000, interval: 25 };

/** As a client that has the relay as its base URL. */
export async function send(relay, { provider }, request, { script = "job", signal = undefined } = {}) {
  const url = request.url.replace(APIS[provider].origin, `${relay.origin}/${provider}`);
  const reply = await fetch(url, { ...request, headers: { ...request.headers, "x-quota-watch-name": script }, signal });
  return { status: reply.status, refused: reply.headers.get("x-quota-watch-refused"), text: await reply.text() };
}

function countEach(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** How many replies had each status. The calls are spread over the relays, and over 8 scripts. */
export async function atOnce(relays, account, count, request = (_index) => account.request()) {
  const all = [relays].flat();
  const sending = Array.from({ length: count }, (_, index) =>
    send(all[index % all.length], account, request(index), { script: `job ${index % 8}` }),
  );
  return countEach((await Promise.all(sending)).map(({ status }) => status));
}

/** A job that calls until its standard input ends, and then prints how many replies had each status or error. */
export const callingUntilTold = (account, { lanes = 1, restMs = 0, keepsAlive = true } = {}) => [
  process.execPath,
  "--input-type=module",
  "--eval",
  `const request = ${asJson(account.request())}, counts = {};
  if (!${keepsAlive}) request.headers.connection = "close";
  let goesOn = true;
  process.stdin.on("end", () => (goesOn = false)).resume();
  await Promise.all(Array.from({ length: ${lanes} }, async () => {
    for (let calls = 0; goesOn && calls < 20_000; calls++) {
      const outcome = await fetch(request.url, request).then((reply) => reply.text().then(() => reply.status)).catch((error) => error.cause?.code);
      counts[outcome] = (counts[outcome] ?? 0) + 1;
      await new Promise((resolve) => setTimeout(resolve, ${restMs}));
    }
  }));
  console.log(JSON.stringify(counts));`,
];

export async function endOf(job) {
  job.child.stdin.end();
  const { stdout, stderr, status } = await job.ended;
  return { counts: JSON.parse(stdout || "null"), stderr, status };
}

export async function startReceiver(answer = (response, _count) => response.end()) {
  const posts = [];
  const { origin } = await startServer(async (request, response) => answer(response, posts.push(await json(request))));
  return { url: `${origin}/hooks/hush-hush`, posts };
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0) && !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

/** A job that sends that many calls at once, and prints how many replies had each status. */
export const callingAtOnce = (account, count) => [
  process.execPath,
  "--input-type=module",
  "--eval",
  `const requests = ${asJson(Array.from({ length: count }, () => account.request()))}, counts = {};
  const replies = await Promise.all(requests.map((request) => fetch(request.url, request)));
  for (const { status } of replies) counts[status] = (counts[status] ?? 0) + 1;
  console.log(JSON.stringify(counts));`,
];
