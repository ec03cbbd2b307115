import { isSame } from "../../core/utilities/lists";
import { Queue } from "../../core/utilities/queue";
import type { Rule } from "./stop-rules";

type Rules = chrome.declarativeNetRequest.Rule[];

/** One of the browser's sets of rules, kept to what was last asked for. */
export class RuleWriter {
  #wanted: Rules = [];
  #present: Rules | undefined;
  readonly #writes = new Queue();

  constructor(
    private readonly read: () => Promise<Rules>,
    private readonly update: (change: { removeRuleIds: number[]; addRules: Rules }) => Promise<void>,
  ) {}

  /** One write at a time, so that an older one cannot land last. */
  set(rules: readonly Rule[]): Promise<void> {
    this.#wanted = rules.map((rule, index) => ({ ...rule, id: index + 1 }));
    return this.#writes.add(() => this.#write());
  }

  async #write(): Promise<void> {
    this.#present ??= await this.read();
    const wanted = this.#wanted;
    if (isSame(wanted, this.#present)) return;
    await this.update({ removeRuleIds: this.#present.map(({ id }) => id), addRules: wanted });
    this.#present = wanted;
  }
}
