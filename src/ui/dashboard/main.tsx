import "../shared/base.css";
import "../shared/detail/forms.css";
import "./dashboard.css";
import "./charts/charts.css";
import "./tables.css";
import "./throttles/throttles.css";
import { resolveRange } from "../../insights/range";
import { renderLive } from "../shared/live-report";
import { Dashboard } from "./dashboard";
import { readHistoryAhead } from "./data/use-history";
import { neededFrom } from "./overview/overview";
import { keepFocusInPage } from "./parts/keep-focus";
import { readRoute } from "./parts/route";

const { view, query } = readRoute();
if (view === "overview") readHistoryAhead(neededFrom(resolveRange(query, Date.now())), Date.now());
keepFocusInPage();
renderLive(Dashboard, 3);
