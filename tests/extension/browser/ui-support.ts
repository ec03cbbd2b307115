import axe from "axe-core";
import { expect } from "vitest";
import { waitFor } from "./support";

export const textOf = (page, selector = "body") =>
  // biome-ignore lint/performance/useDomNodeTextContent: the text as it is laid out is what a person sees.
  page.evaluate((selector) => document.querySelector(selector)?.innerText.replace(/\s+/g, " ") ?? "", selector);

export const sees = (page, words, selector?) => expect.poll(() => textOf(page, selector)).toMatch(words);

export const focusedText = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent.trim());

/** Focuses and clicks the first button, link or label with these words, once there is one. */
export const press = (page, words, within = "body") =>
  waitFor(`"${words}"`, () =>
    page.evaluate(
      (words, within) => {
        const controls = [...document.querySelectorAll(`${within} :is(button, a, label)`)];
        const control = controls.find((each) => (each.ariaLabel ?? each.textContent).trim().startsWith(words));
        control?.focus();
        control?.click();
        return control !== undefined;
      },
      words,
      within,
    ),
  );

/** Sets a field as the user would, and submits its form if it has one. */
export const fill = (page, name, text) =>
  waitFor(`the field ${name}`, () =>
    page.evaluate(
      (name, text) => {
        const field = document.querySelector(`[name=${name}]:is(input, select)`);
        if (!field) return false;
        field.value = text;
        for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
        field.form?.requestSubmit();
        return true;
      },
      name,
      text,
    ),
  );

/** Opens a card's details in the popup, and then one of their tabs. */
export async function openDetails(popup, provider, tab = "Balance") {
  await press(popup, provider, ".account");
  await press(popup, tab, ".segments");
}

/** The facts of the open account, with those that are folded away. */
export const allFacts = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll(".detail .facts :is(dt, dd)")].map((each) => each.textContent).join(" "),
  );

export const openSettings = (page, section) => goTo(page, `#/settings?section=${section}`);

export const goTo = (page, hash) => page.evaluate((hash) => location.assign(hash), hash);

/** Presses a button, and gives the file that it offers, without saving it. */
export async function downloadBy(page, words) {
  await page.evaluate(() => {
    const files = new Map();
    window.offered = undefined;
    URL.createObjectURL = (file) => {
      files.set("blob:file", file);
      return "blob:file";
    };
    HTMLAnchorElement.prototype.click = async function () {
      if (!this.download) return HTMLElement.prototype.click.call(this);
      window.offered = { name: this.download, text: await files.get(this.href).text() };
    };
  });
  await press(page, words);
  return waitFor("the download", () => page.evaluate(() => window.offered));
}

/** `contents` is text, or a list of bytes. */
export const chooseFile = (page, contents, within = "#data") =>
  page.evaluate(
    (contents, within) => {
      const files = new DataTransfer();
      files.items.add(new File([typeof contents === "string" ? contents : Uint8Array.from(contents)], "backup.json"));
      const input = document.querySelector(`${within} input[type=file]`);
      input.files = files.files;
      input.dispatchEvent(new Event("change"));
    },
    contents,
    within,
  );

export async function axeFindings(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  return page.evaluate(async () =>
    (await window.axe.run({ resultTypes: ["violations"] })).violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`),
    ),
  );
}

export async function restoreSample(extension) {
  const { sampleBackup } = await import("../../../sandbox/sample-history");
  await extension.send({ type: "restore", text: await sampleBackup(Date.now()) });
  return extension.report();
}
