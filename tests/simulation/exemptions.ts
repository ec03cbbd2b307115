/** All that a life avoids, or that the judge does not hold against the figures, each with its reason. */
export const EXEMPTIONS = {
  "spend before the first balance": "Nothing says what there was before it.",
  "a job at work as a balance was taken": "Nothing says how much of its cost that balance included.",
  "a job that works for days":
    "The simulators' jobs work only when polled. A real one is taken to have ended after two days, or after a day with no poll. unpriced.test.ts covers a late look at one that has.",
  "a call at the instant of a renewal": "Nothing says which cycle it was billed to.",
  "a renewal that no reading has named": "Only a reading says when a preset's credits renew.",
  "history past its keeping time": "Totals are kept for 400 days, so a longer life could not be judged whole.",
  "a move to a plan with no overage": "No provider moves a customer to a plan that cannot bill what was spent already.",
  "a routine that was cut short": "Once calls are refused, what was spent no longer shows the usual use.",
  "a refusal on Scout": "It is Scout's only word on the balance, and replaces the figure.",
  "spend beside a top-up":
    "Between two balances only the difference shows. Balances are kept by the quarter hour, which widens that a little.",
  "a balance taken while calls were under way": "It may or may not include them, until a quiet one follows.",
  "the date of a fall": "It is spread over the time between two balances, so part of it may lie outside a period.",
  "a wrong merge": "It is the user's word, and leaves no one set of books to judge that card's balance by.",
  "a typed slip": "It is the user's word, and stands until it is removed or a later balance overrules it.",
  "a typed zero": "The provider's site shows 0 however deep the overage is.",
  "a plan that was not told": "The API never names the plan, and a deletion loses its changes.",
  "a clock that was wrong":
    "Its calls are dated only to within its error, and cannot be put in order with a backup from before or from another computer.",
  "an alert about a deleted key":
    "What was told is deleted with its key, so a restore may bring that key's incidents again.",
  "a job in a flood":
    "Once the call that started it has aged out by number, its cost stays at the last one seen, as unpriced.",
  "the call log in a flood": "It keeps only the newest calls. The totals keep them all.",
  "two partial copies of an aged-out day": "With the single calls gone, nothing says which of them both copies hold.",
};

/** Marks the place of an exemption in the judge. Gives `applies`. */
export function exempt(name: keyof typeof EXEMPTIONS, applies: boolean): boolean {
  if (!(name in EXEMPTIONS)) throw new Error(`"${name}" is not a listed exemption`);
  return applies;
}
