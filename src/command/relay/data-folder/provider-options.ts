import { existsSync, readFileSync, statSync } from "node:fs";
import {
  type Added,
  type Addition,
  entryOf,
  faultOfAddition,
  idOf,
  type Shipped,
  withAddition,
} from "../../../core/providers/added";
import { readDefinition } from "../../../core/providers/definition";
import { DEFINITION_TOO_LONG, MAX_DEFINITION_FILE_BYTES } from "../../../core/providers/fields";
import { codeOf, UserError } from "../../../core/utilities/errors";
import type { SettingChanges } from "../control/control";
import { didYouMean } from "../control/did-you-mean";
import { OptionError } from "../control/option-error";

type Asked = Pick<SettingChanges, "additions" | "removals">;

function definitionIn(file: string): Addition {
  let text: string | undefined;
  try {
    if (statSync(file).size <= MAX_DEFINITION_FILE_BYTES) text = readFileSync(file, "utf8");
  } catch (error) {
    throw new UserError(`${file} cannot be read (${codeOf(error)}).`);
  }
  const read = text === undefined ? { fault: DEFINITION_TOO_LONG } : readDefinition(text);
  if ("fault" in read) throw new UserError(`${file}: ${read.fault}`);
  return read.definition;
}

/** Each value of `--provider` is a preset, a file, or `ID=none`. */
export function readProviderOptions({ builtIn, presets }: Shipped, values: readonly string[]): Asked {
  const asked: Asked = { additions: [], removals: [] };
  for (const value of values) {
    const name = value.trim().toLowerCase();
    if (name.endsWith("=none")) {
      asked.removals.push(name.replace(/=none$/, ""));
    } else if (presets.some(({ id }) => id === name)) {
      asked.additions.push(name);
    } else if (existsSync(value)) {
      asked.additions.push(definitionIn(value));
    } else if (!builtIn.some(({ id }) => id === name)) {
      const ids = presets.map(({ id }) => id);
      throw new UserError(
        `--provider takes a definition's file, or one of: ${ids.join(", ")}. There is no file "${value}".${didYouMean(name, ids)}`,
      );
    }
  }
  return asked;
}

/** A definition replaces the saved one with its id, so that a file can be edited and given again. */
export function withProviderOptions(shipped: Shipped, saved: Added, { additions, removals }: Asked): Added {
  let added = saved;
  for (const id of removals) {
    const entry = entryOf(added, id);
    const isPreset = shipped.presets.some((preset) => preset.id === id);
    if (!entry && !isPreset) throw new OptionError(`--provider ${id}=none: no such provider was added.`);
    added = withAddition(added, entry?.addition ?? id, false);
  }
  for (const addition of additions) {
    const fault = faultOfAddition(shipped, added, addition, true);
    if (fault) throw new OptionError(`--provider ${idOf(addition)}: ${fault}`);
    added = withAddition(added, addition, true);
  }
  return added;
}
