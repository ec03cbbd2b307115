import { backtest, KINDS_OF_USE } from "./forecast-trials";

/** The forecast's constants were chosen on seeds 1 to 8,000. */
const FIRST_UNSEEN_SEED = 100_001;
const HISTORIES = 10_000;

const percent = (share: number, digits = 0) => `${(share * 100).toFixed(digits)}%`;

console.log(
  `Median error of the run-out time, and claims that credits will last, over ${HISTORIES} simulated histories each\n`,
);
console.log('| Use | Forecast | Straight line | Truth in range | "Will last" is false | Said, when it does last |');
console.log("|---|---|---|---|---|---|");
for (const kind of KINDS_OF_USE) {
  const result = backtest(kind, FIRST_UNSEEN_SEED, HISTORIES);
  const errors = [result.errorHours, result.lineErrorHours].map((hours) => `${hours.toFixed(1)} h`);
  const shares = [percent(result.shareInRange), percent(result.shareOfClaimsFalse, 1), percent(result.shareSaidToLast)];
  console.log(`| ${[kind, ...errors, ...shares].join(" | ")} |`);
}
