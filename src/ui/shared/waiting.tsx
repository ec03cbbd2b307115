import { useReport } from "./live-report";
import { Start } from "./start";

/** What a view shows while there is no account. */
export function Waiting() {
  const report = useReport();
  return report ? <Start report={report} /> : null;
}
