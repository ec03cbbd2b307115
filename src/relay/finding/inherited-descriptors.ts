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
  const inherited = open.filter(({ descriptor, target, isWritable }) => {
    // Node opens some for itself as it starts: those of its event loops, and pipes of which it has both ends.
    const hasOtherEnd = open.some((other) => other.target === target && other.isWritable !== isWritable);
    const isNodesOwn = target.startsWith("anon_inode:") || (target.startsWith("pipe:") && hasOtherEnd);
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
