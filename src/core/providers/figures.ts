import type { Definition } from "./definition";
import type { BodyFacts, Fields } from "./provider";
import { asAmount, asBalance, asCost, asInstant } from "./values";

// Reads a reply's figures from the places that a definition names.

type Listed = NonNullable<Definition["endpoints"]>[number];
export type Sources = Pick<Listed, "cost" | "balance" | "renews" | "planSize" | "overage" | "keyLimit">;

type BalanceFacts = Pick<BodyFacts, "balance" | "planSize" | "overage">;

const costPlacesOf = ({ cost = [] }: Sources) => [cost].flat();

const firstCost = (values: unknown[]) => values.map(asCost).find((credits) => credits !== undefined);

export const bodyPathsOf = (sources: Sources) => [
  ...costPlacesOf(sources).map(({ body }) => body),
  sources.balance?.body,
  sources.balance?.less,
  sources.renews,
  sources.planSize,
  ...[sources.overage, sources.keyLimit].flatMap((paths) => [paths?.used, paths?.limit]),
];

function balanceFacts({ balance, planSize, overage, keyLimit }: Sources, at: (path?: string) => unknown): BalanceFacts {
  const whole = asBalance(at(balance?.body));
  const used = balance?.less ? asAmount(at(balance.less)) : 0;
  if (whole === undefined || used === undefined) return {};
  const accountLeft = Math.max(0, whole - used);

  const keySize = asAmount(at(keyLimit?.limit));
  const keyUsed = asAmount(at(keyLimit?.used));
  if (keySize && keyUsed !== undefined) {
    const keyLeft = Math.max(0, keySize - keyUsed);
    if (keyLeft < accountLeft || keyLeft === 0) return { balance: keyLeft, planSize: keySize };
  }

  const overageUsed = asAmount(at(overage?.used)) ?? 0;
  const goesPastPlan = overageUsed > 0 || (asAmount(at(overage?.limit)) ?? 0) > 0;
  return {
    balance: accountLeft,
    planSize: asAmount(at(planSize)) || undefined,
    // After an upgrade there are credits again, and what was paid for earlier is no debt on them.
    overage: goesPastPlan ? (accountLeft > 0 ? 0 : overageUsed) : undefined,
  };
}

export function figuresInBody(sources: Sources, fields: Fields): BodyFacts {
  const at = (path?: string) => (path === undefined ? undefined : fields[path]);
  return {
    credits: firstCost(costPlacesOf(sources).map(({ body }) => at(body))),
    renewsAt: asInstant(at(sources.renews)),
    ...balanceFacts(sources, at),
  };
}

export function figuresInHeaders(sources: Sources, headerNamed: (name: string) => string | undefined) {
  const at = (name?: string) => name && headerNamed(name);
  return {
    credits: firstCost(costPlacesOf(sources).map(({ header }) => at(header))),
    balance: asBalance(at(sources.balance?.header)),
  };
}
