import { providerById } from "../../providers/registry";
import type { Account } from "../records/account";

const SHARED_LABELS = { "signed-in": "Signed in", rejected: "Rejected keys", other: "Other keys" };

export const keyHintsOf = ({ keys }: Account) => keys.map(({ hint }) => hint).filter(Boolean);

export function accountLabel(account: Account): string {
  if (account.name) return account.name;
  if (account.kind === "key") {
    const [first = "", ...others] = keyHintsOf(account);
    return `…${first}${others.length > 0 ? ` +${others.length}` : ""}`;
  }
  const store = /container-(\d+)$|(private)$/.exec(account.id);
  return SHARED_LABELS[account.kind] + (store ? ` (${store[2] ?? `container ${store[1]}`})` : "");
}

export const accountTitle = ({ provider, label }: { provider: Account["provider"]; label: string }) =>
  `${providerById(provider).name} ${label}`;

/** "Rejected keys" and "other keys" mix strangers, so no balance could be theirs. */
export const canHaveBalance = ({ kind }: Pick<Account, "kind">) => kind === "key" || kind === "signed-in";
