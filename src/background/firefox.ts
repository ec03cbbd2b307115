import { firefoxCapture } from "../capture/firefox/firefox-capture";
import { startBackground } from "./start-background";

startBackground(firefoxCapture);
