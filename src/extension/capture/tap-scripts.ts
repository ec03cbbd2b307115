import type { Engine } from "../../core/engine/engine";
import { isHost } from "../../core/formats/parse-pasted";
import { isWatched } from "../../core/records/settings";
import { Queue } from "../../core/utilities/queue";
import { BoundedMap } from "./bounded-map";
import type { Host } from "./host";
import bridgeFile from "./page/bridge.iife.ts?script";
import lookupFile from "./page/lookup.iife.ts?script";
import tapFile from "./page/tap.iife.ts?script";
import type { BrowserKind, RequestEvent } from "./request-events";

const MAX_TAPPED_ORIGINS = 200;
const MAX_KNOWN_DOCUMENTS = 1_000;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

type Watching = Awaited<ReturnType<Engine["watching"]>>;

/** The bridge comes first, so that it is listening when the tap starts. */
const SCRIPTS = [
  { id: "bridge", file: bridgeFile, world: "ISOLATED" },
  { id: "lookup", file: lookupFile, world: "ISOLATED" },
  { id: "tap", file: tapFile, world: "MAIN" },
] as const;

/** A user who has added nothing is spared the lookup. */
function scriptsFor({ added }: Watching) {
  const hasAdded = added.addresses.length > 0 || added.providers.some(({ isWatched }) => isWatched);
  return SCRIPTS.filter(({ id }) => hasAdded || id !== "lookup");
}

/** The page tap is only kept from running there. What is counted is settled in the background. */
function patternsOf(site: string): string[] {
  const hosts = /^[\w-]+(\.[\w-]+)*\.[a-z][\w-]*(:\d+)?$/.test(site) ? [site, `*.${site}`] : [site];
  // A pattern can name a port only together with a scheme.
  return isHost(site) ? hosts.flatMap((host) => [`http://${host}/*`, `https://${host}/*`]) : [];
}

/** Those whose pages are known to call an API before they ever have: an own address's app, for one. */
const alwaysTapped = ({ providers, added }: Watching) => [
  ...LOOPBACK.map((name) => `*://${name}`),
  ...providers.flatMap(({ ownHosts, isOff }) => (isOff ? [] : ownHosts.map((name) => `https://${name}`))),
  ...added.addresses.map(({ base }) => new URL(base)).map(({ protocol, hostname }) => `${protocol}//${hostname}`),
];

const matchesOf = (watching: Watching) =>
  [...new Set([...alwaysTapped(watching), ...watching.host.tappedOrigins])].map((origin) => `${origin}/*`);

function registrationsFor(watching: Watching): chrome.scripting.RegisteredContentScript[] {
  if (watching.settings.paused) return [];
  const excludeMatches = watching.settings.ignoredSites.flatMap(patternsOf);
  return scriptsFor(watching).map(({ id, file, world }) => ({
    id,
    js: [file],
    world,
    matches: matchesOf(watching),
    ...(excludeMatches.length > 0 && { excludeMatches }),
    runAt: "document_start",
    allFrames: true,
    matchOriginAsFallback: true,
  }));
}

function inject(targets: chrome.scripting.InjectionTarget[], scripts: readonly (typeof SCRIPTS)[number][]) {
  const injections = targets.flatMap((target) =>
    scripts.map(({ file, world }) =>
      chrome.scripting.executeScript({ target, files: [file], world, injectImmediately: true }),
    ),
  );
  return Promise.allSettled(injections);
}

/** Puts the tap on a page at its first call, and on that origin's later pages from their start. No other site gets a script. */
export class TapScripts {
  readonly #injected = new BoundedMap<string, true>(MAX_KNOWN_DOCUMENTS);
  readonly #registrations = new Queue();

  constructor(
    private readonly host: Host,
    private readonly kind: BrowserKind,
  ) {}

  async onRequest(event: RequestEvent): Promise<void> {
    const place = event.documentId ?? `${event.tabId} ${event.frameId} ${event.initiator ?? event.originUrl}`;
    if (this.#injected.has(place)) return;
    this.#injected.set(place, true);
    // A storage failure shows in the report.
    const watching = this.#watching().catch(() => undefined);
    const [{ url, isPrivate }, known] = await Promise.all([this.kind.callerOf(event), watching]);
    if (!known || !url?.protocol.startsWith("http") || !isWatched(known.settings, url.host)) return;
    const injecting = this.#targetsOf(event, url).then((targets) => inject(targets, scriptsFor(known)));
    await Promise.allSettled([injecting, isPrivate || this.#remember(url, known)]);
  }

  register(): Promise<void> {
    this.#injected.clear();
    return this.#register();
  }

  /** Those that have the tap, or are now to have it, learn what is watched with no reload. Frames do at their next call. */
  async tellOpenPages(): Promise<void> {
    const watching = await this.#watching();
    const tabs = await chrome.tabs.query({ url: matchesOf(watching) });
    const targets = tabs.flatMap(({ id, url = "" }) =>
      id && isWatched(watching.settings, new URL(url).host) ? { tabId: id } : [],
    );
    // A page that is frozen, or shows a dialog, would keep the user waiting.
    await Promise.race([inject(targets, SCRIPTS), new Promise((resolve) => setTimeout(resolve, 1_000))]);
  }

  #watching = () => this.host.read((engine) => engine.watching());

  async #targetsOf(event: RequestEvent, { origin }: URL): Promise<chrome.scripting.InjectionTarget[]> {
    const frame = event.tabId >= 0 && this.kind.frameOf(event);
    if (frame) return [{ tabId: event.tabId, ...frame }];
    // Behind a site's service worker the request has no tab, and any of the site's tabs may be the one that asked.
    return (await chrome.tabs.query({ url: `${origin}/*` })).flatMap(({ id }) => (id ? { tabId: id } : []));
  }

  async #remember({ origin, protocol, hostname, host }: URL, watching: Watching): Promise<void> {
    const always = alwaysTapped(watching);
    if ([`*://${hostname}`, `${protocol}//${hostname}`].some((each) => always.includes(each))) return;
    const isNew = await this.host.change(async (engine) => {
      const { settings, host: known } = await engine.watching();
      if (known.tappedOrigins.includes(origin) || !isWatched(settings, host)) return false;
      const tappedOrigins = [...known.tappedOrigins, origin].slice(-MAX_TAPPED_ORIGINS);
      await engine.apply({ type: "update-host", changes: { tappedOrigins } });
      return true;
    });
    if (isNew) await this.#register();
  }

  #register(): Promise<void> {
    return this.#registrations.add(async () => {
      const wanted = registrationsFor(await this.#watching());
      const present = await chrome.scripting.getRegisteredContentScripts();
      // Updating leaves no moment in which a page could load without the tap. It cannot take a list away, though.
      const canUpdate =
        present.length === wanted.length && (wanted[0]?.excludeMatches || !present[0]?.excludeMatches?.length);
      if (canUpdate) return chrome.scripting.updateContentScripts(wanted);
      await chrome.scripting.unregisterContentScripts();
      await chrome.scripting.registerContentScripts(wanted);
    });
  }
}
