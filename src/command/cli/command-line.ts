import { parseArgs } from "node:util";
import { version } from "../../../package.json";
import type { Shipped } from "../../core/providers/added";
import { messageOf } from "../../core/utilities/errors";
import { didYouMean } from "../relay/control/did-you-mean";
import { commandHelp, overallHelp } from "./arguments/help";
import { OPTIONS, optionsOf } from "./arguments/option-list";
import { Misuse } from "./arguments/options";
import { COMMANDS } from "./commands";

const tokensOf = (args: string[]) => parseArgs({ args, strict: false, tokens: true, options: OPTIONS }).tokens;

/** A run's command begins after `--`, or else at its first plain word, since PowerShell swallows the dashes. */
function splitOffJob(args: string[]): [own: string[], job: string[]] {
  const [first, second] = tokensOf(args).filter(({ kind }) => kind !== "option");
  if (first?.kind !== "positional" || first.value !== "run" || !second) return [args, []];
  return [args.slice(0, second.index), args.slice(second.index + Number(second.kind === "option-terminator"))];
}

function readArguments(args: string[]) {
  const unknown = tokensOf(args).find((token) => token.kind === "option" && !Object.hasOwn(OPTIONS, token.name));
  if (unknown?.kind === "option") {
    const hint = didYouMean(
      `--${unknown.name}`,
      Object.keys(OPTIONS).map((name) => `--${name}`),
    );
    throw new Misuse(`There is no option ${unknown.rawName}.${hint}`);
  }
  try {
    return parseArgs({ args, allowPositionals: true, options: OPTIONS });
  } catch (error) {
    throw new Misuse(messageOf(error).replace(/ To specify a positional.*/s, ""));
  }
}

function commandNamed(name: string) {
  const names = Object.keys(COMMANDS);
  const command = Object.entries(COMMANDS).find(([each]) => each === name)?.[1];
  if (command) return command;
  throw new Misuse(
    name ? `There is no command "${name}".${didYouMean(name, names)}` : `Name a command: ${names.join(", ")}.`,
  );
}

async function perform(args: string[], shipped: Shipped): Promise<unknown> {
  const [own, job] = splitOffJob(args);
  const { values, positionals } = readArguments(own);
  const asksForHelp = values.help || positionals[0] === "help" || args.length === 0;
  const [name = "", ...words] = positionals.slice(Number(positionals[0] === "help"));
  if (values.version) return console.log(version);
  if (asksForHelp) {
    return console.log(name ? commandHelp(name, commandNamed(name)) : overallHelp(shipped, COMMANDS));
  }

  const command = commandNamed(name);
  const stray = Object.keys(values).find((option) => !optionsOf(name).some(([each]) => each === option));
  if (stray) throw new Misuse(`${name} takes no --${stray}.`);
  if (!command.takesWords && words.length > 0) throw new Misuse(`${name} takes only options, not "${words[0]}".`);
  return command.perform({ shipped, values, words: [...words, ...job] });
}

/** A URL, or a long run with a digit in it, as every key is. */
const MAY_BE_SECRET = /:\/\/|(?=[\w-]*\d)[\w-]{16,}/;

/** A key or a secret URL that is typed in the wrong place must not reach a log by way of the error. */
function withoutSecrets(message: string, args: string[]): string {
  const words = tokensOf(args).flatMap((token) => (token.kind === "positional" ? token.value.trim() : []));
  return words.filter((word) => MAY_BE_SECRET.test(word)).reduce((text, word) => text.replaceAll(word, "…"), message);
}

export function performCommandLine(args: string[], shipped: Shipped): Promise<unknown> {
  return perform(args, shipped).catch((error) => {
    const command = Object.keys(COMMANDS).find((name) => name === args[0]);
    if (error instanceof Misuse) {
      error.message = `${withoutSecrets(error.message, args)}\nSee quota-watch ${command ? `${command} ` : ""}--help.`;
    }
    throw error;
  });
}
