import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import which from "which";
import { RUN } from "../../glue/variables";
import { OWNER_ONLY_FOLDER } from "../../relay/data-folder/data-folder";
import { SYSTEM } from "../../relay/system";
import { quoted } from "./shell-words";

// A shell has no glue, so nothing there puts back what it takes out of the variables that load the glue. A launcher does:
// it stands first on the job's PATH, under the name of a program that is there already.

const HAS_GLUE = /^(node(js)?|python[\d.]*|pypy[\d.]*|ruby[\d.]*)$/;

export interface Launchers {
  folder: string;
  /** By name: the path of the program that each stands in front of. */
  programs: Map<string, string>;
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function programsOn(path: string): Launchers["programs"] {
  const names = path.split(delimiter).flatMap((folder) => namesIn(folder).filter((name) => HAS_GLUE.test(name)));
  return new Map(
    [...new Set(names)].flatMap((name) => {
      const program = which.sync(name, { path, nothrow: true });
      return program ? [[name, resolve(program)]] : [];
    }),
  );
}

/** As `forChild` does. */
function puttingFirst([name, ours = "", separator]: string[]): string {
  const later = quoted(separator + ours);
  return `
    case $${name} in *${later}*) ${name}=\${${name}%%${later}*}\${${name}#*${later}} ;; esac
    case $${name} in ${quoted(ours)}*) ;; *) export ${name}=${quoted(ours)}"\${${name}:+${separator}$${name}}" ;; esac`;
}

/**
 * On the PATH, it runs the next program of its name. It takes itself off first, or a version manager's shim that looks for
 * the system's program would find it again, without end. Off the PATH it is a path that a job has saved, and runs the
 * program that it first stood for.
 */
const scriptFor = (name: string, program: string, folder: string, loaders: string[][]) => `
quota_watch_program=${quoted(program)} quota_watch_path=:$PATH:
case $quota_watch_path in *:${quoted(folder)}:*)
  quota_watch_program=${name} quota_watch_rest=\${quota_watch_path#*:${quoted(folder)}:}
  PATH=\${quota_watch_path%%:${quoted(folder)}:*}:$quota_watch_rest
  PATH=\${PATH#:}
  PATH=\${PATH%:}
  while [ -n "$quota_watch_rest" ]; do
    quota_watch_next=\${quota_watch_rest%%:*} quota_watch_rest=\${quota_watch_rest#*:}
    quota_watch_next=\${quota_watch_next:-.}/${name}
    if [ -f "$quota_watch_next" ] && [ -x "$quota_watch_next" ]; then
      quota_watch_program=$quota_watch_next
      break
    fi
  done
  if [ -n "$${RUN}" ]; then${loaders.map(puttingFirst).join("")}
  fi
esac
exec "$quota_watch_program" "$@"
`;

/** Runs with the same programs share a folder, which is never tidied away. Undefined where there can be no launchers. */
export function writeLaunchers(dataFolder: string, path: string | undefined, loaders: string[][]) {
  const shell = SYSTEM.launcherShells.find((each) => existsSync(each.replace(/ .*/, "")));
  if (!shell || !path || dataFolder.includes(delimiter)) return undefined;
  const programs = programsOn(path);
  const scriptsIn = (folder: string) =>
    [...programs].map(([name, program]) => ({ name, text: `#!${shell}${scriptFor(name, program, folder, loaders)}` }));
  const hash = createHash("sha256").update(JSON.stringify(scriptsIn(dataFolder)));
  const folder = join(dataFolder, "launchers", hash.digest("hex").slice(0, 12));

  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  for (const { name, text } of scriptsIn(folder).filter(({ name }) => !existsSync(join(folder, name)))) {
    // Another run may be starting the same program at this moment.
    const draft = join(folder, `.${process.pid}`);
    writeFileSync(draft, text, { mode: OWNER_ONLY_FOLDER });
    renameSync(draft, join(folder, name));
  }
  return { folder, programs } satisfies Launchers;
}
