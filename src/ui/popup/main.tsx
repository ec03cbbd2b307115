import "../shared/base.css";
import "./popup.css";
import { render } from "preact";
import { followReport } from "../shared/live-report";
import { send } from "../shared/send";
import { Popup } from "./popup";

followReport((live) => render(<Popup {...live} />, document.body), 1)
  .then(() => send({ type: "refresh", automatic: true }))
  // A reading that fails shows in the report, beside its key.
  .catch(() => {});
