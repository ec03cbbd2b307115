import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import type { ApiCall } from "./simulator";

const KINDS = {
  search: { idNames: ["search_id"], creditsAtStart: 1, creditsPerStep: 1 },
  task: { idNames: ["task_id", "run_id"], creditsAtStart: 1, creditsPerStep: 1 },
  findall: { idNames: ["findall_id"], creditsAtStart: 0, creditsPerStep: 2 },
};

const FOLLOW_ROUTE =
  /^(?:GET|POST) \/(?:searches|tasks|jobs|findall|lists)(?:\/runs)?\/([^/]+)(?:\/(cancel|extend|events))?$/;

interface Job {
  ids: Record<string, string>;
  status: "queued" | "running" | "completed" | "failed" | "cancelled";
  credits: number;
  creditsPerStep: number;
  stepsLeft: number;
}

export function jobKindOf({ route, options }: ApiCall): keyof typeof KINDS | undefined {
  if (route === "POST /search" && options.depth === "deep") return "search";
  if (/^POST \/(task|tasks\/runs|jobs|jobs\/runs)$/.test(route)) return "task";
  return /^POST \/(findall|lists)\/runs$/.test(route) ? "findall" : undefined;
}

const describe = ({ ids, status, credits }: Job) => ({ ...ids, status, credits });

/** One account's jobs. A job does one step at each poll, so that tests need not wait for it. */
export function scoutJobs(account: SimulatedAccount) {
  const jobs = new Map<string, Job>();

  function step(job: Job): void {
    if (!account.canPay(job.creditsPerStep)) {
      job.status = "failed";
      return;
    }
    account.charge(job.creditsPerStep);
    job.credits += job.creditsPerStep;
    job.status = --job.stepsLeft > 0 ? "running" : "completed";
  }

  return {
    start(kind: keyof typeof KINDS): Reply {
      const { idNames, creditsAtStart, creditsPerStep } = KINDS[kind];
      const ids = Object.fromEntries(idNames.map((name) => [name, randomUUID()]));
      const job: Job = {
        ids,
        status: "queued",
        credits: creditsAtStart,
        creditsPerStep,
        stepsLeft: account.terms.jobSteps,
      };
      for (const id of Object.values(ids)) jobs.set(id, job);
      account.charge(creditsAtStart);
      return { status: 202, json: describe(job) };
    },

    /** Answers a poll, a cancel, an extension or a stream of events, if the route is one about a known job. */
    follow(route: string): Reply | undefined {
      const [, id = "", action] = route.match(FOLLOW_ROUTE) ?? [];
      const job = jobs.get(id);
      if (!job) return undefined;
      const isActive = job.status === "queued" || job.status === "running";
      if (action === "events") {
        return { headers: { "content-type": "text/event-stream" }, body: `data: {"status":"${job.status}"}\n\n` };
      }
      if (action === "extend")
        Object.assign(job, { status: "running", stepsLeft: job.stepsLeft + account.terms.jobSteps });
      else if (isActive && action === "cancel") job.status = "cancelled";
      else if (isActive) step(job);
      return { json: describe(job) };
    },
  };
}
