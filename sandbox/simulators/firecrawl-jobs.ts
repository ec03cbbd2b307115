import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";

interface Job {
  total: number;
  completed: number;
  creditsUsed: number;
  status: "scraping" | "completed" | "cancelled";
}

interface Work {
  pages: number;
  pageCost: number;
  /** The batch that it adds to. */
  appendToId?: unknown;
}

/** One account's jobs. A job works at each poll, so that tests need not wait for it, and each poll repeats its total. */
export function firecrawlJobs(account: SimulatedAccount) {
  const jobs = new Map<unknown, { job: Job; pageCost: number }>();

  function scrape(job: Job, pageCost: number, mostPages: number): void {
    if (job.status !== "scraping") return;
    const wanted = Math.min(mostPages, job.total - job.completed);
    const pages = Math.min(wanted, Math.floor(account.balance / pageCost));
    account.charge(pages * pageCost);
    job.completed += pages;
    job.creditsUsed += pages * pageCost;
    if (job.completed === job.total || pages < wanted) job.status = "completed";
  }

  return {
    /** Gives the job's id. */
    start({ pages, pageCost, appendToId }: Work): string {
      const id = jobs.has(appendToId) ? String(appendToId) : randomUUID();
      const job: Job = jobs.get(id)?.job ?? { total: 0, completed: 0, creditsUsed: 0, status: "scraping" };
      Object.assign(job, { total: job.total + pages, status: "scraping" });
      jobs.set(id, { job, pageCost });
      account.runningJobs.add(function finish() {
        scrape(job, pageCost, job.total);
        account.runningJobs.delete(finish);
      });
      return id;
    },

    /** Undefined for an unknown job. */
    follow(id: string, isCancel: boolean): Reply | undefined {
      const { job, pageCost = 1 } = jobs.get(id) ?? {};
      if (!job) return undefined;
      if (isCancel) {
        job.status = "cancelled";
        return { json: { status: job.status } };
      }
      scrape(job, pageCost, account.terms.pagesPerPoll);
      return { json: { success: true, ...job, data: [{ markdown: "A page" }] } };
    },
  };
}
