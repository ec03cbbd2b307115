import "../shared/base.css";
import "../shared/detail/forms.css";
import "./dashboard.css";
import "./charts/charts.css";
import "./tables.css";
import { render } from "preact";
import { followReport } from "../shared/live-report";
import { Dashboard } from "./dashboard";

followReport((live) => render(<Dashboard {...live} />, document.body), 3);
