const SHARED_KINDS = ["signed-in", "address", "rejected", "other"] as const;

const SHARED_KIND = new RegExp(`^[^:]*:(${SHARED_KINDS.join("|")})(?::|$)`);

export type KeyKind = (typeof SHARED_KINDS)[number] | "key";

export const sharedKeyId = (provider: string, kind: "rejected" | "other") => `${provider}:${kind}`;

export const signedInKeyId = (provider: string, cookieStore: string) => `${provider}:signed-in:${cookieStore}`;

export const addressKeyId = (provider: string, base: string) => `${provider}:address:${base}`;

/** The id of a key, or of a key's day, begins with its provider's. */
export const withProviderId = (id: string, change: (provider: string) => string) => id.replace(/^[^:]+/, change);

export function kindOf(keyId: string): KeyKind {
  return (SHARED_KIND.exec(keyId)?.[1] as KeyKind | undefined) ?? "key";
}

/** "Rejected keys" and "other keys" mix strangers, so no balance could be theirs. */
export const canHaveBalance = ({ kind }: { kind: KeyKind }) => kind !== "rejected" && kind !== "other";
