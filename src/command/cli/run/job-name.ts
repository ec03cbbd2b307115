import { existsSync, readFileSync } from "node:fs";
import { basename, parse, resolve, sep } from "node:path";
import which from "which";
import { parseJson } from "../../../core/providers/fields";
import { isCommonFolder, isScriptFile } from "../../../core/records/callers";

const INTERPRETER = /^(node(js)?|tsx|ts-node|bun|deno|py|python[\d.]*|pypy[\d.]*|ruby|php|perl|(ba|da|z)?sh)$/;
/** These run another command, which follows their own arguments. */
const WRAPPER = /^(env|nice|ionice|nohup|stdbuf|time|timeout|flock|xvfb-run|npx|uvx?|poetry|pipenv|pdm|bundle)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
/** What follows one of these is the program's text, and then its arguments. */
const INLINE_CODE = /^(-[a-z]*c|-[ep]|--eval|--print)$/;
/** What follows one of these is loaded before the script. */
const PRELOAD = /^(-r|--require|--import|--loader|--experimental-loader)$/;
/** Many jobs have a file of such a name. */
const COMMON_FILE = /^(main|__main__|index|app|run|cli|server|script|start)$/i;

/** `/usr/bin/Java.exe` is `java`. */
const programName = (word: string) =>
  basename(word)
    .toLowerCase()
    .replace(/\.(exe|cmd|bat)$/, "");

const isProgram = (word: string) => !word.startsWith("-") && which.sync(word, { nothrow: true }) !== null;
const isScript = (word: string) => isScriptFile(word) && existsSync(word);

/** The command that wrappers such as `timeout 60` run. Only a file on this machine is taken for its start. */
function unwrapped(command: readonly string[]): readonly string[] {
  const [program = "", ...args] = command;
  if (!WRAPPER.test(programName(program))) return command;
  const isWrappersOwn = (word: string, index: number) =>
    ["run", "exec"].includes(word) || /^--[\w-]+$/.test(args[index - 1] ?? "");
  const start = args.findIndex(
    (word, index) => isScript(word) || INTERPRETER.test(word) || (!isWrappersOwn(word, index) && isProgram(word)),
  );
  return start < 0 ? command : unwrapped(args.slice(start));
}

export const programOf = (command: readonly string[]) => programName(unwrapped(command)[0] ?? "");

function fileName(file: string): string {
  const { base, name, dir } = parse(resolve(file));
  const folder = dir.split(sep).findLast((each) => !isCommonFolder(each));
  return COMMON_FILE.test(name) && folder ? `${folder}/${base}` : base;
}

/** The script of `package.json` that a package manager is asked to run. */
function packageScript([program = "", ...args]: readonly string[]): string | undefined {
  if (!PACKAGE_MANAGER.test(programName(program)) || !existsSync("package.json")) return undefined;
  const name = args.find((word) => !word.startsWith("-") && word !== "run") ?? "";
  const scripts = Object(Object(parseJson(readFileSync("package.json", "utf8"))).scripts);
  return Object.hasOwn(scripts, name) ? name : undefined;
}

function interpreted(args: readonly string[]): string | undefined {
  for (const [index, word] of args.entries()) {
    const before = args[index - 1] ?? "";
    if (INLINE_CODE.test(word)) return undefined;
    if (/^-[a-zA-Z]*m$/.test(before)) return /^[a-z_]\w*(\.[a-z_]\w*)*$/i.test(word) ? word : undefined;
    if (word.startsWith("-") || word === "run" || PRELOAD.test(before)) continue;
    if (isScript(word)) return fileName(word);
    // Unless it is an option's value, this is the script, and all that follows is the script's own.
    if (!before.startsWith("-")) return undefined;
  }
  return undefined;
}

/** The name of the script, module or program. No other argument is ever used, since it may hold a key or a query. */
export function nameOf(command: readonly string[]): string {
  const inner = unwrapped(command);
  const [program = "", ...args] = inner;
  const script = INTERPRETER.test(programName(program)) ? interpreted(args) : undefined;
  const ofPackage = packageScript(inner);
  const listed = ofPackage && `${basename(process.cwd())}:${ofPackage}`;
  return script ?? listed ?? (isScript(program) ? fileName(program) : basename(program));
}
