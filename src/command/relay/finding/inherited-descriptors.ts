import { constants, existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";

const LISTING = "/proc/self/fd";
const LAST_STANDARD = 2;

function findInherited(): number[] {
  const open = readdirSync(LISTING).flatMap((name) => {
    // The one through which the list was read is closed again.
    const link = lstatSync(`${LISTING}/${name}`, { throwIfNoEntry: false });
    if (!link) return [];
    const isWritable = (link.mode & constants.S_IWUSR) !== 0;
    return { descriptor: Number(name), target: readlinkSync(`${LISTING}/${name}`), isWritable };
  });
  // Node opens some for itself as it starts: first an event loop's, and then also pipes of which it has both ends.
  const ofLoops = open.filter(({ target }) => target.startsWith("anon_inode:")).map(({ descriptor }) => descriptor);
  const inherited = open.filter(({ descriptor, target, isWritable }) => {
    const hasOtherEnd = open.some((other) => other.target === target && other.isWritable !== isWritable);
    const isOwnPipe = target.startsWith("pipe:") && hasOtherEnd && descriptor > Math.min(...ofLoops);
    const isNodesOwn = ofLoops.includes(descriptor) || isOwnPipe;
    return descriptor > LAST_STANDARD && !isNodesOwn;
  });
  return inherited.map(({ descriptor }) => descriptor);
}

/** Those beyond the standard three that this process was started with, as by `3>log`. Only Linux can tell. */
const INHERITED = existsSync(LISTING) ? findInherited() : [];

/** A child's `stdio`: the first ones as given, and in the place of each that was inherited, what `choose` makes of it. */
export function withInherited<const Entry>(first: Entry[], choose: (descriptor: number) => number) {
  const length = Math.max(first.length, ...INHERITED.map((descriptor) => descriptor + 1));
  const beyondFirst = (descriptor: number) => (INHERITED.includes(descriptor) ? choose(descriptor) : "ignore");
  return Array.from({ length }, (_, descriptor) => first[descriptor] ?? beyondFirst(descriptor));
}
