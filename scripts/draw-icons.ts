import { readFile } from "node:fs/promises";
import { launchPlain } from "../sandbox/browser/launch";
import { startSandbox } from "../sandbox/sandbox";

const svg = await readFile("src/ui/shared/icon.svg", "utf8");
const sandbox = await startSandbox();
const session = await launchPlain("chrome", sandbox);
try {
  const page = await session.browser.newPage();
  await page.setContent(`<body style="margin: 0">${svg}</body>`);
  for (const size of [16, 32, 48, 128]) {
    await page.setViewport({ width: size, height: size });
    await page.screenshot({ path: `public/icons/icon-${size}.png`, omitBackground: true });
  }
} finally {
  await session.close();
  await sandbox.close();
}
