import "../shared/base.css";
import "./popup.css";
import { renderLive } from "../shared/live-report";
import { send } from "../shared/send";
import { Popup } from "./popup";

// Firefox would leave the popup open, over the tab that a link has opened.
addEventListener("click", async (event) => {
  const url = (event.target as Element).closest("a")?.href;
  if (!url || !chrome.extension.getViews({ type: "popup" }).includes(window)) return;
  event.preventDefault();
  await chrome.tabs.create({ url });
  close();
});

renderLive(Popup, 1)
  .then(() => send({ type: "refresh", automatic: true }))
  // A reading that fails shows in the report, beside its key.
  .catch(() => {});
