/** A person at the dashboard, in headless Chromium: `chromium` on PATH, or the program in CHROMIUM. */

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { after, type TestContext } from "node:test";
import { chromium, type Locator, type Page } from "playwright-core";

const onPath = process.env.PATH?.split(delimiter).map((folder) => join(folder, "chromium"));
const executablePath = process.env.CHROMIUM ?? onPath?.find(existsSync);
assert.ok(executablePath, "install chromium, or set CHROMIUM");
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

const axe = await readFile(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export interface Desk {
  name: string;
  width: number;
  height: number;
  colorScheme: "light" | "dark";
  byKeyboard?: boolean;
}

export const PHONE: Desk = { name: "390 px", width: 390, height: 844, colorScheme: "light" };
export const LAPTOP: Desk = { name: "1280 px", width: 1280, height: 800, colorScheme: "light" };
export const MONITOR: Desk = { name: "1920 px", width: 1920, height: 1080, colorScheme: "dark" };
export const KEYBOARD: Desk = { ...PHONE, name: "keyboard", colorScheme: "dark", byKeyboard: true };

/** Where the dashboard is, and the key to it. */
export type Address = { mcp: URL | string; operatorKey: string };

export class Operator {
  readonly page: Page;
  readonly dialog: Locator;
  readonly desk: Desk;

  constructor(page: Page, desk: Desk) {
    this.page = page;
    this.dialog = page.getByRole("dialog");
    this.desk = desk;
  }

  /** Opens a blank page. An error in its script fails the test. */
  static async at(t: TestContext, desk = LAPTOP): Promise<Operator> {
    const { width, height, colorScheme } = desk;
    const page = await browser.newPage({ viewport: { width, height }, colorScheme });
    const errors: Error[] = [];
    page.on("pageerror", (error) => errors.push(error));
    t.after(() => page.close());
    t.after(() => assert.deepEqual(errors, []));
    return new Operator(page, desk);
  }

  static async signedIn(t: TestContext, app: Address, desk = LAPTOP): Promise<Operator> {
    const operator = await Operator.at(t, desk);
    await operator.open(app);
    return operator;
  }

  async open({ mcp, operatorKey }: Address) {
    await this.page.goto(`${mcp}/ui`);
    await this.signIn(operatorKey);
    await this.page.getByRole("status").getByText("Live").waitFor();
  }

  async signIn(key: string) {
    await this.type(this.page.getByLabel("Operator key"), key);
    await this.press(this.page.getByRole("button", { name: "Sign in" }));
  }

  region(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  /** The rows of a panel that have `text`. */
  rows(region: string, text: string | RegExp = ""): Locator {
    return this.region(region).locator(":scope > ul > li, tbody > tr").filter({ hasText: text });
  }

  button(name: string | RegExp): Locator {
    return this.dialog.getByRole("button", { name });
  }

  /** Opens the write that has `text`, and waits for its steps. */
  async review(text: string | RegExp, region = "Waiting for you") {
    await this.press(this.rows(region, text).getByRole("button").first());
    await this.button("Exact requests").waitFor();
  }

  /** Presses one of the review's buttons, waits for the `outcome`, and closes the review. */
  async decide(button: string, outcome: string) {
    await this.press(this.button(new RegExp(`^${button}`)));
    await this.dialog.getByRole("status").getByText(outcome, { exact: true }).waitFor();
    await this.close();
  }

  async close() {
    await this.press(this.button("Close"));
    await this.dialog.waitFor({ state: "hidden" });
  }

  async press(control: Locator) {
    if (!this.desk.byKeyboard) return control.click();
    await this.tabTo(control);
    await this.page.keyboard.press("Enter");
  }

  async type(field: Locator, text: string) {
    if (!this.desk.byKeyboard) return field.fill(text);
    await this.tabTo(field);
    await this.page.keyboard.press("ControlOrMeta+A");
    await this.page.keyboard.insertText(text);
  }

  private async tabTo(control: Locator) {
    await control.and(this.page.locator(":enabled")).waitFor();
    const focused = control.and(this.page.locator(":focus"));
    for (let presses = 0; presses < 100; presses++) {
      if (await focused.count()) return;
      await this.page.keyboard.press("Tab");
    }
    assert.fail(`the keyboard does not reach ${control}`);
  }

  /** Fails unless all of `element` is in the window as it is scrolled now. */
  async assertInView(element: Locator) {
    const box = await element.boundingBox();
    assert.ok(box, `${element} is not shown`);
    const fits = box.x + box.width <= this.desk.width && box.y + box.height <= this.desk.height;
    assert.ok(box.x >= 0 && box.y >= 0 && fits, `${element} is at ${JSON.stringify(box)}`);
  }

  /** Fails if axe-core finds a fault, or if anything is too wide for the place that it has. */
  async assertAccessible() {
    await this.page.evaluate(axe);
    const found = await this.page.evaluate(`axe.run().then(({ violations }) =>
      violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ": " + node.html)))`);
    assert.deepEqual(found, []);
    const tooWide = await this.page.evaluate(`[...document.querySelectorAll("html, body *")]
      .filter((it) => it.clientWidth > 0 && it.scrollWidth > it.clientWidth + 1 && !it.matches("input"))
      .map((it) => it.outerHTML.slice(0, 100))`);
    assert.deepEqual(tooWide, []);
  }
}
