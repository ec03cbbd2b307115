// Apart from key-id.ts, so that the page tap carries no hash function.
export const keyHintOf = (key: string) => key.slice(-4);
