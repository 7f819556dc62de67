// End-to-end workflows in the browser, beginning at the start page.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { waitUntil } from "./client-driver.js";
import { withFixture } from "./fixture.js";
import {
  idleServerArguments,
  readStShiftMv,
  readWidthAndFrameCount,
  stopSpiral,
  writeCupSegmentation,
} from "./samples.js";

async function openStartPage({ startServer, openBrowserTab }) {
  const { link } = await startServer(idleServerArguments);
  const tab = await openBrowserTab(link);
  await tab.getButton("Stimulate").waitFor();
  await tab.page.getByRole("link", { name: "G-Heart" }).click();
  await tab.waitForText("Examples");
  return tab;
}

test("the ischemia example shows ST elevation and responds to kappa_t", () =>
  withFixture(async (fixture) => {
    const tab = await openStartPage(fixture);
    await tab.saveScreenshot("start");
    await tab.assertAccessible();
    await tab.getButton("Run Anterior ischemia").click();
    assert.ok((await readStShiftMv(tab)) > 0.1);
    await tab.seek(35);
    await tab.expectImageChange(() => tab.page.getByLabel("kappa_t").fill("1.6"));
    await tab.saveScreenshot("ischemia");
  }));

test("an uploaded heart can be paced, probed and exported as a video", () =>
  withFixture(async (fixture) => {
    const tab = await openStartPage(fixture);
    const { page } = tab;
    await page.getByLabel("Drop a heart here").setInputFiles(writeCupSegmentation(fixture.writeFile).file);
    await page.getByLabel("Label 7").selectOption("lv_wall");
    await page.getByLabel("Grid spacing").fill("1.5");
    await tab.saveScreenshot("upload");
    await tab.assertAccessible();
    await tab.getButton("Run").click();

    await tab.getButton("Probe").click();
    await tab.dragPointer([0.5, 0.5]);
    await tab.waitForText(/^Probe placed/);
    await tab.pauseBetweenBeats();
    assert.ok((await tab.readTraceValue("Probes", "probe1")) < -75);
    await page.getByRole("tab", { name: "Experiment" }).click();
    await page.getByLabel("Site").selectOption("lv_apex");
    await tab.getButton("Pace").click();
    await tab.playTo(Math.round(await tab.waitForEventTimeMs("Pacing began")) + 150);
    await waitUntil(async () => (await tab.readTraceValue("Probes", "probe1")) > -20);
    await tab.saveScreenshot("paced");

    await tab.getButton("Save").click();
    await page.getByLabel("Start of the video").fill("10");
    await page.getByLabel("End of the video").fill("29");
    await tab.saveScreenshot("save");
    await tab.assertAccessible();
    const [download] = await Promise.all([page.waitForEvent("download"), tab.getButton("MP4").click()]);
    const videoPath = join(fixture.directory, download.suggestedFilename());
    await download.saveAs(videoPath);
    assert.equal(readWidthAndFrameCount(videoPath), "960,20");
  }));

test("an ablation line terminates a spiral wave", () =>
  withFixture(async (fixture) => {
    const tab = await openStartPage(fixture);
    const { page } = tab;
    await tab.getButton("Edit TNNP 2004 spiral").click();
    const editor = page.getByLabel("Scenario, in TOML");
    const scenario = await editor.inputValue();
    await editor.fill(scenario.replace("slab_mm", "slub_mm"));
    await tab.getButton("Run").click();
    await tab.waitForText(/slub_mm.*slab_mm/);
    await tab.saveScreenshot("editor");
    await tab.assertAccessible();
    await editor.fill(scenario);
    await page.getByLabel("Run on past its duration").check();
    await tab.getButton("Run").click();
    await stopSpiral(tab, "");
  }));
