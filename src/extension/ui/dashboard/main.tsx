import { SAVED_REPORT_KEY, SAVED_TOTALS_KEY } from "../../../core/formats/report";
import { takeSavedTotals } from "./data/saved-totals";
import "../shared/base.css";
import "../shared/detail/forms.css";
import "./dashboard.css";
import "./charts/charts.css";
import "./overview/overview.css";
import "./tables.css";
import "./throttles/throttles.css";
import { renderLive } from "../shared/live-report";
import { Dashboard } from "./dashboard";
import { keepFocusInPage } from "./parts/keep-focus";
import { keepScrollPlaces } from "./parts/keep-scroll";

keepFocusInPage();
keepScrollPlaces();
const reading = chrome.storage.local.get([SAVED_REPORT_KEY, SAVED_TOTALS_KEY]);
// The report's own reader meets a failure too.
reading.then(takeSavedTotals).catch(() => {});
renderLive(Dashboard, 3, reading);
