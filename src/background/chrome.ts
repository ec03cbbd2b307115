import { chromeCapture } from "../capture/chrome/chrome-capture";
import { startBackground } from "./start-background";

startBackground(chromeCapture);
