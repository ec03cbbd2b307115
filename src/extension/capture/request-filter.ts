import browser, { type WebRequest } from "webextension-polyfill";
import { isUnder } from "../../core/providers/requests";
import type { Watch } from "../../core/providers/watches";
import { isSame } from "../../core/utilities/lists";
import { Queue } from "../../core/utilities/queue";
import { WATCHES_KEY } from "./page/protocol";
import type { BrowserKind, RequestEvent } from "./request-events";

const EVERY_URL = ["http://*/*", "https://*/*"];
/** Events that the browser has already sent to the old listeners must still find them. */
const overlap = () => new Promise((resolve) => setTimeout(resolve, 100));

/** Attaches one listener with this filter, and gives the function that removes it. */
export type Attach = (filter: WebRequest.RequestFilter, pass: Pass) => () => void;
type Pass = (name: string, event: RequestEvent, take: () => void) => void;

/** Firefox's patterns cannot name a port. */
function patternsOf(base: string): string[] {
  const { protocol, hostname, pathname } = new URL(base);
  const start = `${protocol}//${hostname}${pathname}`;
  return pathname === "/" ? [`${start}*`] : [start, `${start}?*`, `${start}/*`];
}

/**
 * Keeps the `webRequest` listeners on the watched URLs alone, so that no other request wakes the background.
 *
 * Only listeners that are attached at once get the events that did the waking. Firefox can read the list at once. Chrome
 * cannot, so there the listeners begin on every URL, and events wait here until the list has been read.
 */
export class RequestFilter {
  #bases: string[] | undefined;
  #early: (() => void)[] = [];
  #removers: (() => void)[] = [];
  /** While two sets of listeners are attached, each event may come twice. */
  #passed: Set<string> | undefined;
  readonly #changes = new Queue();

  constructor(
    private readonly builtIn: readonly Watch[],
    private readonly kind: BrowserKind,
    private readonly attachers: readonly Attach[],
  ) {
    const known = kind.basesAtStart?.read();
    this.#bases = known && this.#withBuiltIn(known);
    this.#attach(this.#bases?.flatMap(patternsOf) ?? EVERY_URL);
    if (!known) void this.#changes.add(async () => this.#narrow(await this.#stored()));
  }

  /** Gives true if they differ from those stored. */
  set(added: Watch[]): Promise<boolean> {
    return this.#changes.add(async () => {
      const isNew = !isSame(added, await this.#stored());
      if (isNew) await browser.storage.local.set({ [WATCHES_KEY]: added });
      await this.#narrow(added);
      return isNew;
    });
  }

  #withBuiltIn = (bases: string[]) => [...this.builtIn.map(({ base }) => base), ...bases];

  /** What cannot be read is written again as the browser next starts. */
  async #stored(): Promise<Watch[]> {
    const stored = await browser.storage.local.get(WATCHES_KEY).catch(() => undefined);
    return (stored?.[WATCHES_KEY] as Watch[] | undefined) ?? [];
  }

  #pass: Pass = (name, event, take) => {
    if (!this.#bases) return void this.#early.push(() => this.#pass(name, event, take));
    if (!this.#bases.some((base) => isUnder(base, event.url))) return;
    const id = this.#passed && `${name} ${event.requestId} ${event.url}`;
    if (id && this.#passed?.has(id)) return;
    if (id) this.#passed?.add(id);
    take();
  };

  #attach(urls: string[]): void {
    this.#removers = this.attachers.map((attach) => attach({ urls }, this.#pass));
  }

  async #narrow(added: Watch[]): Promise<void> {
    const addedBases = added.map(({ base }) => base);
    const bases = this.#withBuiltIn(addedBases);
    if (isSame(bases, this.#bases)) return;
    const removers = this.#removers;
    this.#bases = bases;
    this.kind.basesAtStart?.write(addedBases);
    for (const pass of this.#early.splice(0)) pass();
    this.#passed = new Set();
    this.#attach(bases.flatMap(patternsOf));
    // The answer comes once the browser has taken in the new listeners.
    await this.#stored();
    await overlap();
    for (const remove of removers) remove();
    await overlap();
    this.#passed = undefined;
  }
}
