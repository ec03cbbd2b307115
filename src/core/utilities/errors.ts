/** A refusal whose message is written for the user. */
export class UserError extends Error {}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Such as `ENOENT`. Unlike a message, it never quotes a request. */
export const codeOf = (error: unknown) => (error instanceof Error && "code" in error ? String(error.code) : "unknown");
