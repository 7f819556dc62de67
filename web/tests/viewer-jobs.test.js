// End-to-end workflows in the Qt viewer, beginning at the start page.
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
  readStShiftMv,
  readWidthAndFrameCount,
  stopSpiral,
  writeCupSegmentation,
  writeSphereScan,
} from "./samples.js";

async function openStartPage({ startServer, openWindow }, options) {
  const window = await openWindow((await startServer(idleServerArguments)).link, options);
  await window.waitForImage();
  await window.click("Sessions");
  await window.waitForText("Examples");
  return window;
}

test("the ischemia example shows ST elevation and responds to kappa_t, at pixel ratio 2", () =>
  withFixture(async (fixture) => {
    const window = await openStartPage(fixture, { size: [1360, 860], scale: 2 });
    await window.saveScreenshot("qt-start");
    await window.click("Anterior ischemia");
    assert.ok((await readStShiftMv(window)) > 0.1);
    await window.seek(35);
    await window.saveScreenshot("qt-heart");
    await window.expectImageChange(() => window.fill("See inside (kappa_t)", 1.6));
    assert.ok((await window.sendCommand("drawn"))[0] > (await window.runCommand("size", "Image"))[0]);
    await window.click("Light theme");
    await window.click("Channels");
    await window.saveScreenshot("qt-ischemia");
    // Dragging a new knot to the top of the editor makes those voltages opaque.
    await window.expectImageChange(() =>
      window.runCommand("stroke", "Transfer function", [
        [0.1, 0.3],
        [0.1, 0],
      ]),
    );
  }));

test("a heart uploaded as a directory can be paced, probed and exported as a video", () =>
  withFixture(async (fixture) => {
    const window = await openStartPage(fixture);
    await window.click("Open a directory…");
    await window.chooseFile(writeCupSegmentation(fixture.writeFile).directory);
    await window.fill("Label 7", "Left ventricle");
    await window.fill("Grid spacing, mm", 1.5);
    await window.saveScreenshot("qt-upload");
    await window.click("Run");

    await window.click("Probe");
    await window.dragPointer([0.5, 0.5]);
    await window.waitForText(/^Probe placed/);
    await window.pauseBetweenBeats();
    assert.ok((await window.readTraceValue("Probes", "probe1")) < -75);
    await window.click("Stimulate");
    await window.dragPointer([0.5, 0.55]);
    await window.playTo(Math.round(await window.waitForEventTimeMs("Stimulated")) + 40);
    await waitUntil(async () => (await window.readTraceValue("Probes", "probe1")) > -20);
    await window.saveScreenshot("qt-paced");

    await window.click("Save a video…");
    await window.chooseFile(join(fixture.directory, "video.mp4"));
    await window.waitForText(/^Saved/);
    const [width, frameCount] = readWidthAndFrameCount(join(fixture.directory, "video.mp4"))
      .split(",")
      .map(Number);
    assert.ok(width === 960 && frameCount > 75);
  }));

test("an ablation line terminates a spiral wave", () =>
  withFixture(async (fixture) => {
    const window = await openStartPage(fixture);
    await window.click("TNNP 2004 spiral");
    await stopSpiral(window, "qt-");
  }));

test("an isosurface updates with its threshold, and the exported STL matches it", () =>
  withFixture(async ({ startServer, openWindow, writeFile, directory }) => {
    const window = await openWindow((await startServer([writeSphereScan(writeFile)])).link);
    await window.waitForImage();
    await window.click("Surfaces");
    await window.click("Add a surface");
    await window.expectImageChange(() => window.fill("Threshold", 22));
    await window.expectImageChange(() => window.fill("Threshold", 10));
    await window.saveScreenshot("qt-surface");
    await window.click("Save this surface…");
    await window.chooseFile(join(directory, "ball.stl"));
    await window.waitForText(/^Saved/);
    assert.ok(Math.abs(computeStlRadius(readFileSync(join(directory, "ball.stl"))) - 20) < 0.2);
  }));

test("dragging a pacing site changes the isochrones and the QRS", () =>
  withFixture(async ({ startServer, openWindow }) => {
    const window = await openWindow((await startServer(coarseHeartArguments)).link);
    await window.waitForImage();
    await window.click("Pause");
    await dragPacingSite(window, "qt-");
  }));
