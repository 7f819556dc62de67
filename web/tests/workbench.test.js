// Browser tests of clipping, bookmarks, experiments, annotations, touch, layouts, surfaces and pacing trials.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { waitUntil } from "./client-driver.js";
import { withFixture } from "./fixture.js";
import {
  coarseHeartArguments,
  computeStlRadius,
  dragPacingSite,
  idleServerArguments,
  pacedSheetToml,
  writeCupSegmentation,
  writeSphereScan,
} from "./samples.js";

const centrePoint = [0.52, 0.58];

test("clip planes change the image, bookmarks survive a reload, and annotations reach guests", () =>
  withFixture(async ({ startServer, openBrowserTab }) => {
    const { link } = await startServer(coarseHeartArguments);
    const tab = await openBrowserTab(link);
    const { page } = tab;
    await tab.pauseAt(40);
    await tab.openTab("Cut");
    await tab.expectImageChange(() => tab.click("Add a clip plane"));
    await tab.expectImageChange(() => page.getByLabel("Side to cut away").selectOption("Superior"));
    await tab.expectImageChange(() => page.getByLabel("Offset").fill("-30"));
    await tab.expectImageChange(() => page.getByRole("slider", { name: "Left" }).fill("50"));
    await tab.saveScreenshot("cut");
    await tab.assertAccessible();
    const clippedPixels = await tab.samplePixels();

    await tab.openTab("Look");
    await page.getByText("Bookmarks").click();
    await page.getByLabel("Name of this view").fill("<b>Apex</b>");
    await tab.click("Bookmark");
    await tab.expectImageChange(() => tab.click("Surface"));
    await tab.openTab("Cut");
    await tab.expectImageChange(() => page.getByLabel("Plane").selectOption("short_axis"));
    await tab.saveScreenshot("slice");
    await page.reload();
    await page.getByText("Bookmarks").click();
    await tab.click("<b>Apex</b>");
    await waitUntil(async () => (await tab.computeImageDifference(clippedPixels)) < 3);
    await tab.saveScreenshot("bookmarks");
    await tab.click("Remove <b>Apex</b>");
    await tab.expectImageChange(() => tab.click("Surface"));

    await tab.click("Annotate");
    await tab.dragPointer(centrePoint);
    await page.getByLabel("Note", { exact: true }).fill("<i>Early</i> breakthrough");
    await page.keyboard.press("Enter");
    const guest = await openBrowserTab(link, { viewport: { width: 760, height: 480 } });
    await guest.waitForText("<i>Early</i> breakthrough");
    await tab.saveScreenshot("note");
    await tab.assertAccessible();
    await tab.click("Remove this note");
    await guest.page.getByText("breakthrough").waitFor({ state: "hidden" });
  }));

test("a drug prolongs the next beat, and ischemia raises the resting voltage in its region", () =>
  withFixture(async ({ startServer, openBrowserTab, writeFile }) => {
    const sheetToml = pacedSheetToml.replace("period_ms = 400", "period_ms = 1000");
    const tab = await openBrowserTab(
      (await startServer([writeFile("sheet.toml", sheetToml), "--threads", 1])).link,
    );
    const { page } = tab;
    await tab.openTab("Experiment");
    await page.getByLabel("Dose, nmol/L").fill("100");
    await waitUntil(async () => (await tab.readTimeMs()) > 350);
    await tab.click("Give the drug");
    const beatMs = 1000 * Math.ceil((await tab.waitForEventTimeMs("Dofetilide given")) / 1000);
    await page.getByLabel("At most").selectOption("No limit");
    await tab.assertAccessible();
    await tab.pauseAt(beatMs + 340);
    await waitUntil(async () => (await tab.readTraceValue("Probes", "far")) > -60);
    await tab.saveScreenshot("drug");
    await tab.seek(340);
    await waitUntil(async () => (await tab.readTraceValue("Probes", "far")) < -75);

    await tab.click("Ischemia");
    await page.getByLabel("Radius").fill("3");
    await tab.dragPointer([0.5, 0.5]);
    const ischemicMs = await tab.waitForEventTimeMs("Made ischemic");
    await waitUntil(async () => (await tab.readTimeMs()) > beatMs);
    await tab.playTo(1000 * Math.ceil(ischemicMs / 1000) + 900);
    // The potassium Nernst potential is about -73 mV at 9 mmol/L, and -86 mV at 5.4 mmol/L.
    const restMv = await tab.readVoltageMv([0.5, 0.5]);
    assert.ok(restMv > -82 && restMv < -68, `${restMv}`);
    await tab.saveScreenshot("ischemic");
  }));

test("touch gestures rotate, zoom and stimulate; no element overflows at tablet or 4K sizes", () =>
  withFixture(async ({ startServer, openBrowserTab }) => {
    const { link } = await startServer(coarseHeartArguments);
    const tab = await openBrowserTab(link, {
      viewport: { width: 820, height: 1180 },
      deviceScaleFactor: 2,
      hasTouch: true,
      isMobile: true,
    });
    const { page } = tab;
    await tab.pauseAt(46);
    await tab.saveScreenshot("tablet");
    const devToolsSession = await page.context().newCDPSession(page);
    const dispatchTouches = async (...steps) => {
      for (const [index, touchXs] of [...steps, []].entries()) {
        const type = index === 0 ? "touchStart" : touchXs.length > 0 ? "touchMove" : "touchEnd";
        await devToolsSession.send("Input.dispatchTouchEvent", {
          type,
          touchPoints: touchXs.map((x, id) => ({ x, y: 560, id })),
        });
      }
    };
    await tab.expectImageChange(() => dispatchTouches([380], [420], [500]));
    await tab.expectImageChange(() => dispatchTouches([380, 440], [360, 460], [350, 470]));
    await tab.expectImageChange(() => tab.getButton("Reset the camera").tap());
    assert.equal(await page.getByText(/^Stimulated/).count(), 0);
    await dispatchTouches([450]);
    await tab.waitForText(/^Stimulated at/);
    await tab.getButton("Show settings").tap();
    await tab.saveScreenshot("tablet-settings");

    const listOverflowingElements = () =>
      [...document.querySelectorAll("body, .header, .tabs, .tab-body, .timeline")]
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => element.className);
    for (const [name, width, height] of [
      ["tablet-wide", 1024, 768],
      ["4k", 3840, 2160],
      ["tablet-narrow", 768, 1024],
    ]) {
      await page.setViewportSize({ width, height });
      await tab.saveScreenshot(name);
      assert.deepEqual(await page.evaluate(listOverflowingElements), []);
    }
    await tab.assertAccessible();
  }));

test("a dropped directory is uploaded as one segmentation", () =>
  withFixture(async ({ startServer, openBrowserTab, writeFile }) => {
    const tab = await openBrowserTab((await startServer(idleServerArguments)).link);
    await tab.page.getByRole("link", { name: "G-Heart" }).click();
    await tab.page.locator(".example img").first().waitFor();
    writeFile("cup/.DS_Store", "junk");
    const devToolsSession = await tab.page.context().newCDPSession(tab.page);
    const data = { items: [], files: [writeCupSegmentation(writeFile).directory], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"])
      await devToolsSession.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
    await tab.page.getByLabel("Label 7").waitFor();
    await tab.click("Close");
    const [chooser] = await Promise.all([
      tab.page.waitForEvent("filechooser"),
      tab.click("Choose a directory"),
    ]);
    await chooser.setFiles(data.files[0]);
    await tab.page.getByLabel("Label 7").waitFor();
  }));

test("an isosurface updates with its threshold, and the exported STL matches it", () =>
  withFixture(async ({ startServer, openBrowserTab, writeFile, directory }) => {
    const tab = await openBrowserTab((await startServer([writeSphereScan(writeFile)])).link);
    await tab.getButton("Inspect").waitFor();
    await tab.openTab("Surfaces");
    await tab.click("Add a surface");
    await tab.expectImageChange(() => tab.page.getByLabel("Threshold").fill("22"));
    await tab.expectImageChange(() => tab.page.getByLabel("Threshold").fill("10"));
    await tab.saveScreenshot("surface");
    await tab.assertAccessible();
    const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.click("Save this surface")]);
    await download.saveAs(join(directory, "ball.stl"));
    assert.ok(Math.abs(computeStlRadius(readFileSync(join(directory, "ball.stl"))) - 20) < 0.2);
  }));

test("dragging a pacing site changes the isochrones and the QRS", () =>
  withFixture(async ({ startServer, openBrowserTab }) => {
    const tab = await openBrowserTab((await startServer(coarseHeartArguments)).link);
    await tab.pauseAt(5);
    await dragPacingSite(tab, "");
    await tab.assertAccessible();
  }));
