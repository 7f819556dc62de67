// Inputs and checks shared by the tests of both clients.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { waitUntil } from "./client-driver.js";

export const pacedSheetToml = `
[anatomy]
slab_mm = [16, 16, 0]
[tissue]
prepace_beats = 0
[[stimuli]]
box_mm = [[0, 0, 0], [2, 16, 0]]
period_ms = 400
[[probes]]
name = "far"
position_mm = [15, 8, 0]
`;

export const coarseHeartArguments = ["--set", "anatomy.spacing_mm=1.5", "--threads", 1];

/** Server arguments for a test that creates its own session. */
export const idleServerArguments = ["--set", "anatomy.slab_mm=[5,5,0]", "--threads", 1];

/**
 * Writes a truncated ellipsoidal shell with label 7, like a left ventricle cut at its base: as one NRRD file,
 * and as a directory with a detached header and raw voxels.
 */
export function writeCupSegmentation(writeFile) {
  const [side, spacingMm] = [48, 1.5];
  const voxels = Uint8Array.from({ length: side ** 3 }, (_, index) => {
    const [x, y, z] = [1, side, side ** 2].map((step) => (Math.floor(index / step) % side) * spacingMm);
    const isInsideEllipsoid = (shortRadius, longRadius) =>
      Math.hypot((x - 35) / shortRadius, (y - 35) / shortRadius, (z - 64) / longRadius) < 1;
    return z < 64 && isInsideEllipsoid(28, 58) && !isInsideEllipsoid(19, 50) ? 7 : 0;
  });
  const header = `NRRD0004\ntype: uchar\ndimension: 3\nsizes: 48 48 48\nspacings: 1.5 1.5 1.5\nencoding: raw\n`;
  writeFile("cup/cup.raw", voxels);
  return {
    file: writeFile("cup.nrrd", Buffer.concat([Buffer.from(`${header}\n`), voxels])),
    directory: writeFile("cup/cup.nhdr", `${header}data file: cup.raw\n`).replace("/cup.nhdr", ""),
  };
}

/**
 * Writes a scan whose value is 30 minus the distance in mm from its centre, so every isosurface is a sphere.
 */
export function writeSphereScan(writeFile) {
  const side = 56;
  const values = Float32Array.from(
    { length: side ** 3 },
    (_, index) =>
      30 - Math.hypot(...[1, side, side ** 2].map((step) => (Math.floor(index / step) % side) - 27.5)),
  );
  const header =
    "NRRD0004\ntype: float\ndimension: 3\nsizes: 56 56 56\nspacings: 1 1 1\nendian: little\nencoding: raw\n\n";
  return writeFile("ball.nrrd", Buffer.concat([Buffer.from(header), Buffer.from(values.buffer)]));
}

/** Returns the radius of the sphere with the same volume as the binary STL mesh in `bytes`. */
export function computeStlRadius(bytes) {
  let volume = 0;
  for (let offset = 84; offset < bytes.length; offset += 50) {
    const [a, b, c, d, e, f, g, h, i] = Array.from({ length: 9 }, (_, n) =>
      bytes.readFloatLE(offset + 12 + 4 * n),
    );
    volume += (a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)) / 6;
  }
  return Math.cbrt((3 * volume) / (4 * Math.PI));
}

/** Returns "WIDTH,FRAME_COUNT", such as "960,20". */
export function readWidthAndFrameCount(videoPath) {
  const ffprobeArguments =
    "-v error -count_frames -show_entries stream=width,nb_read_frames -of csv=p=0".split(" ");
  return execFileSync("ffprobe", [...ffprobeArguments, videoPath], { encoding: "utf8" }).trim();
}

/** Returns lead V3 in the ST segment minus its baseline. */
export async function readStShiftMv(driver) {
  await waitUntil(async () => (await driver.readTimeMs()) > 200);
  const readings = [];
  for (const timeMs of [5, 150]) {
    await driver.seek(timeMs);
    await waitUntil(async () => Number.isFinite(await driver.readTraceValue("12-lead ECG", "V3")));
    readings.push(await driver.readTraceValue("12-lead ECG", "V3"));
  }
  return readings[1] - readings[0];
}

/** Waits for the example's spiral, ablates a line through its core, and checks that the sheet repolarises. */
export async function stopSpiral(driver, screenshotPrefix) {
  // Excitation of the corner after 1000 ms, long after both stimuli, shows re-entry.
  await waitUntil(
    async () => (await driver.readTimeMs()) > 1000 && (await driver.readTraceValue("Probes", "corner")) > 0,
  );
  await driver.click("Pause");
  await driver.click("Ablate");
  await driver.saveScreenshot(`${screenshotPrefix}spiral`);
  // The tip stays within 2 mm of y = 37.5 mm, which is 0.623 in image coordinates. An offset line may miss
  // it.
  await driver.dragPointer([0.15, 0.623], [0.85, 0.623]);
  await driver.waitForText(/^Ablated at/);
  await driver.click("Play");
  await driver.runFor(900);
  await driver.saveScreenshot(`${screenshotPrefix}ablated`);
  for (const y of [0.3, 0.45, 0.55, 0.75])
    for (const x of [0.42, 0.58]) assert.ok((await driver.readVoltageMv([x, y])) < -80);
}

/**
 * Checks that pacing one surface site gives a wide QRS (myocardial conduction only), and that adding sinus
 * rhythm narrows it.
 */
export async function dragPacingSite(driver, screenshotPrefix) {
  const readResult = () => driver.waitForText(/^QRS \d+ ms/);
  const readQrsMs = async () => Number(/\d+/.exec(await readResult())[0]);
  await driver.click("Try pacing");
  await driver.dragPointer([0.5, 0.6]);
  const firstResult = await readResult();
  await driver.expectImageChange(() => driver.dragPointer([0.5, 0.6], [0.55, 0.68], [0.6, 0.78]));
  await waitUntil(async () => (await readResult()) !== firstResult);
  const pacedMs = await readQrsMs();
  assert.ok(pacedMs > 100 && pacedMs < 300, `${pacedMs}`);
  await driver.saveScreenshot(`${screenshotPrefix}pacing`);
  await driver.check("With its own beat");
  await waitUntil(async () => (await readQrsMs()) < pacedMs - 20);
  await driver.click("Stimulate here");
  await driver.waitForText(/^Stimulated at/);
}
