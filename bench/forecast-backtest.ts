import { USE_PATTERNS } from "../sandbox/simulated-use";
import { backtest } from "./forecast-trials";

/** The forecast's constants were chosen on seeds 1 to 1,000. */
const FIRST_UNSEEN_SEED = 100_001;
const HISTORIES = 2_000;

console.log(`Median error of the run-out time, over ${HISTORIES} simulated histories each\n`);
console.log("| Use | Forecast | Straight line | Ratio | Truth in range |\n|---|---|---|---|---|");
for (const pattern of USE_PATTERNS) {
  const { errorHours, lineErrorHours, shareInRange } = backtest(pattern, FIRST_UNSEEN_SEED, HISTORIES);
  const errors = `${errorHours.toFixed(1)} h | ${lineErrorHours.toFixed(1)} h | ${(errorHours / lineErrorHours).toFixed(2)}`;
  console.log(`| ${pattern} | ${errors} | ${Math.round(shareInRange * 100)}% |`);
}
