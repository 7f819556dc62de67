// Base class of both client drivers. If GHEART_SCREENSHOTS names a directory, `saveScreenshot` writes to it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const timeoutMs = Number(process.env.GHEART_TIMEOUT_MS ?? 240_000);

/** Polls `condition` until it returns a truthy value, and returns that value. Fails after `timeoutMs`. */
export async function waitUntil(condition, description = condition) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(100)) {
    const result = await condition();
    if (result) return result;
  }
  assert.fail(`timed out after ${timeoutMs} ms waiting for ${description}`);
}

export function parseNumber(text) {
  return Number.parseFloat(String(text).replaceAll(",", "").replace("−", "-"));
}

export class ClientDriver {
  async readTimeMs() {
    return parseNumber(await this.readClock());
  }

  async seek(timeMs) {
    await this.scrubTo(timeMs);
    await waitUntil(async () => (await this.readTimeMs()) === timeMs);
  }

  /** Returns the value of `series` at the cursor, in mV. */
  async readTraceValue(chart, series) {
    return parseNumber(new RegExp(`\\b${series} (\\S+)`).exec(await this.readTraceDescription(chart))?.[1]);
  }

  /** Waits for a notification such as "Stimulated at 412 ms", and returns its time in ms. */
  async waitForEventTimeMs(actionLabel) {
    return parseNumber(
      (await this.waitForText(new RegExp(`^${actionLabel} at `))).slice(actionLabel.length + 4),
    );
  }

  /** Pauses a heart in sinus rhythm during diastole, retrying if the click arrives too late. */
  async pauseBetweenBeats() {
    for (;;) {
      await waitUntil(async () => (await this.readTimeMs()) % 1000 > 450);
      await this.click("Pause");
      await this.waitForText(/^Paused$/);
      const timeMs = await waitUntil(async () => {
        const previousMs = await this.readTimeMs();
        await sleep(700);
        return previousMs === (await this.readTimeMs()) && previousMs;
      });
      if (timeMs % 1000 > 450 && timeMs % 1000 < 800) return timeMs;
      await this.click("Play");
      await waitUntil(async () => (await this.readTimeMs()) > timeMs);
    }
  }

  /** Resumes a paused run until it passes `timeMs`, then pauses and seeks to `timeMs`. */
  async playTo(timeMs) {
    await this.click("Play");
    await this.pauseAt(timeMs);
  }

  async pauseAt(timeMs) {
    await waitUntil(async () => (await this.readTimeMs()) > timeMs);
    await this.click("Pause");
    await this.waitForText(/^Paused$/);
    await this.seek(timeMs);
  }

  async runFor(spanMs) {
    const startMs = await this.readTimeMs();
    await waitUntil(async () => (await this.readTimeMs()) >= startMs + spanMs);
  }

  /** Returns the mean absolute difference from `previousPixels`, in [0, 255]. */
  async computeImageDifference(previousPixels) {
    const currentPixels = await this.samplePixels();
    return (
      currentPixels.reduce((sum, value, index) => sum + Math.abs(value - previousPixels[index]), 0) /
      currentPixels.length
    );
  }

  /** Runs `action`, and waits until the image changes by more than progressive refinement would explain. */
  async expectImageChange(action) {
    const previousPixels = await this.samplePixels();
    await action();
    await waitUntil(async () => (await this.computeImageDifference(previousPixels)) > 3);
  }

  async saveScreenshot(name) {
    if (!process.env.GHEART_SCREENSHOTS) return;
    // Wait for progressive refinement.
    await sleep(1500);
    await this.screenshot(join(process.env.GHEART_SCREENSHOTS, `${name}.png`));
  }
}
