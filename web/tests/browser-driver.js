import assert from "node:assert/strict";
import axe from "axe-core";
import { ClientDriver, parseNumber } from "./client-driver.js";

/** Drives the browser client through Playwright. */
export class BrowserDriver extends ClientDriver {
  constructor(page) {
    super();
    this.page = page;
    this.canvas = page.locator(".image canvas");
  }

  getButton(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  waitForText(text) {
    return this.page.getByText(text).filter({ visible: true }).first().innerText();
  }

  click(name) {
    return this.getButton(name).click();
  }

  check(name) {
    return this.page.getByLabel(name).check();
  }

  openTab(name) {
    return this.page.getByRole("tab", { name }).click();
  }

  readClock() {
    return this.page.locator(".clock").innerText();
  }

  scrubTo(timeMs) {
    return this.page.getByRole("slider", { name: "Time", exact: true }).fill(String(timeMs));
  }

  readTraceDescription(chart) {
    return this.page.getByRole("img", { name: chart }).getAttribute("aria-description");
  }

  /** Creates a share link in the People dialog, which must be open, and returns its URL. */
  async createShareLink(permission) {
    const linkCount = await this.getButton("Revoke").count();
    await this.page.getByLabel("What the link allows").selectOption(permission);
    await this.click("Make a link");
    await this.getButton("Revoke").nth(linkCount).waitFor();
    return this.page.getByLabel("The new link").inputValue();
  }

  /** Returns the centre of the image, which has no overlays, as 24 x 24 RGBA pixels. */
  samplePixels() {
    return this.canvas.evaluate((canvas) => {
      const context = new OffscreenCanvas(24, 24).getContext("2d");
      const side = 0.7 * canvas.height;
      context.imageSmoothingQuality = "high";
      context.drawImage(
        canvas,
        (canvas.width - side) / 2,
        (canvas.height - side) / 2,
        side,
        side,
        0,
        0,
        24,
        24,
      );
      return [...context.getImageData(0, 0, 24, 24).data];
    });
  }

  /** Drags through `points`, in normalised image coordinates. A single point is a click. */
  async dragPointer(...points) {
    const box = await this.canvas.boundingBox();
    for (const [index, [x, y]] of points.entries()) {
      await this.page.mouse.move(box.x + x * box.width, box.y + y * box.height, { steps: index > 0 ? 4 : 1 });
      if (index === 0) await this.page.mouse.down();
    }
    await this.page.mouse.up();
  }

  async readVoltageMv(point) {
    await this.getButton("Inspect").click();
    await this.dragPointer(point);
    const value = this.page.locator(".callout dl > div", { hasText: "Voltage" }).locator("dd");
    return parseNumber(await value.innerText());
  }

  async assertAccessible() {
    // Finish CSS transitions first, so that contrast is measured on the final colours.
    await this.page.evaluate(() => {
      for (const animation of document.getAnimations())
        if (animation.effect.getComputedTiming().endTime < Infinity) animation.finish();
    });
    await this.page.evaluate(axe.source);
    const { violations } = await this.page.evaluate(() => window.axe.run());
    assert.deepEqual(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
    );
  }

  screenshot(path) {
    return this.page.screenshot({ path });
  }
}
