import { readFile, writeFile } from "node:fs/promises";
import UPNG from "upng-js";
import { launchPlain } from "../sandbox/browser/launch";
import { startSandbox } from "../sandbox/sandbox";

/** A palette makes the files a third of the size. */
const COLOURS = 32;

const svg = await readFile("src/extension/ui/shared/icon.svg", "utf8");
const sandbox = await startSandbox();
const session = await launchPlain("chrome", sandbox);
try {
  const page = await session.browser.newPage();
  await page.setContent(`<body style="margin: 0">${svg}</body>`);
  for (const size of [16, 32, 48, 128]) {
    await page.setViewport({ width: size, height: size });
    // Chrome's store asks for a clear margin round the largest.
    await page.evaluate((margin) => document.body.style.setProperty("margin", margin), size === 128 ? "16px" : "0");
    const drawn = UPNG.decode(new Uint8Array(await page.screenshot({ omitBackground: true })).buffer);
    await writeFile(
      `public/icons/icon-${size}.png`,
      Buffer.from(UPNG.encode(UPNG.toRGBA8(drawn), size, size, COLOURS)),
    );
  }
} finally {
  await session.close();
  await sandbox.close();
}
