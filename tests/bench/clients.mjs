#!/usr/bin/env node
// Measures each client's latency from receiving a 1080p frame to displaying it, and its memory use over 5 GB
// of frames. Usage: clients.mjs [delay|memory [Chromium|Qt]]
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { getProgramPath, withFixture } from "../../web/tests/fixture.js";
import { waitUntil } from "../../web/tests/client-driver.js";

const sampleCount = 150;
const paddedBytes = 3_500_000;

/** Records the time from each frame's arrival until its bitmap is transferred to the canvas. */
function instrumentFrameLatency() {
  window.delaysMs = [];
  let receivedAt = 0;
  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      this.addEventListener("message", ({ data, timeStamp }) => {
        if (new Uint8Array(data)[0] >> 3 === 6) receivedAt = timeStamp; // ServerMessage.frame
      });
    }
  };
  const { prototype } = ImageBitmapRenderingContext;
  const transfer = prototype.transferFromImageBitmap;
  prototype.transferFromImageBitmap = function (bitmap) {
    transfer.call(this, bitmap);
    window.delaysMs.push(performance.now() - receivedAt);
  };
}

/** Each window is sized so that the frame is displayed unscaled. */
const clients = {
  async Chromium(fixture, link) {
    const { page } = await fixture.openBrowserTab(link, {
      viewport: { width: 2200, height: 1400 },
      script: instrumentFrameLatency,
    });
    await page.locator(".traces").waitFor();
    const { width, height } = await page.locator(".viewport").boundingBox();
    await page.setViewportSize({
      width: Math.round(2200 + 1920 - width),
      height: Math.round(1400 + 1080 - height),
    });
    const browser = await fixture.getBrowser().newBrowserCDPSession();
    return {
      takeDelays: () => page.evaluate(() => window.delaysMs.splice(0)),
      listProcessIds: async () =>
        (await browser.send("SystemInfo.getProcessInfo")).processInfo.map(({ id }) => id),
    };
  },
  async Qt(fixture, link) {
    const window = await fixture.openWindow(link, { size: [2200, 1400] });
    await window.waitForImage();
    await sleep(500);
    const [width, height] = await window.runCommand("size", "Image");
    await window.sendCommand("resize", 2200 + 1920 - width, 1400 + 1080 - height);
    return {
      takeDelays: () => window.sendCommand("delays"),
      listProcessIds: () => [window.driverProcess.child.pid],
    };
  },
};

/** User and system time are fields 14 and 15 of /proc/PID/stat, in units of 10 ms. */
function readCpuTimeMs(id) {
  const fields = readFileSync(`/proc/${id}/stat`, "utf8").split(") ").at(-1).split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

function readResidentMb(id) {
  return /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${id}/smaps_rollup`, "utf8"))[1] / 1024;
}

async function measureLatency(openClient, pixelsPath, fixture) {
  const client = await openClient(
    fixture,
    await fixture.startProcess(getProgramPath("bench_frame_feed"), [pixelsPath, 0, 40]).readLine(),
  );
  await sleep(2000);
  await client.takeDelays();
  const delaysMs = [];
  const readTotalCpuMs = async () =>
    (await client.listProcessIds()).reduce((sum, id) => sum + readCpuTimeMs(id), 0);
  const initialCpuMs = await readTotalCpuMs();
  await waitUntil(async () => delaysMs.push(...(await client.takeDelays())) >= sampleCount);
  delaysMs.sort((a, b) => a - b);
  const percentiles = [0, 0.5, 0.95].map((quantile) => delaysMs[Math.floor(quantile * delaysMs.length)]);
  return [...percentiles, ((await readTotalCpuMs()) - initialCpuMs) / delaysMs.length].map((ms) =>
    ms.toFixed(1),
  );
}

async function measureMemory(openClient, pixelsPath, fixture) {
  const feed = fixture.startProcess(getProgramPath("bench_frame_feed"), [pixelsPath, paddedBytes, 0]);
  const client = await openClient(fixture, await feed.readLine());
  const sizesMb = [];
  for (const gigabytes of [1, 2, 3, 4, 5]) {
    await waitUntil(async () => feed.child.stdin.write("\n") && (await feed.readLine()) >= gigabytes * 1e9);
    sizesMb.push(
      Math.round((await client.listProcessIds()).reduce((sum, id) => sum + readResidentMb(id), 0)),
    );
  }
  return sizesMb;
}

await withFixture(async ({ writeFile, directory }) => {
  const imagePath = join(directory, "frame.png");
  const scenario = writeFile("heart.toml", "anatomy.spacing_mm = 1.5");
  execFileSync(getProgramPath("gheart"), [
    "render",
    scenario,
    "--size",
    "1920x1080",
    "--quality",
    "sharp",
    "--set",
    "view.camera.zoom=1.6",
    "-o",
    imagePath,
  ]);
  const pixelsPath = writeFile(
    "frame.rgb",
    execFileSync("ffmpeg", ["-v", "error", "-i", imagePath, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], {
      maxBuffer: 1e7,
    }),
  );
  const tables = [
    ["delay", measureLatency, "Milliseconds", "Fastest", "Median", "95%", "CPU time a frame, all threads"],
    ["memory", measureMemory, "MiB (PSS) after", "1 GB", "2 GB", "3 GB", "4 GB", "5 GB"],
  ];
  for (const [, measure, ...headings] of tables.filter(([name]) => name === (process.argv[2] ?? name))) {
    console.log(`\n| ${headings.join(" | ")} |\n${"|---".repeat(headings.length)}|`);
    for (const [name, openClient] of Object.entries(clients).filter(
      ([name]) => name === (process.argv[3] ?? name),
    ))
      await withFixture(async (fixture) =>
        console.log(`| ${name} | ${(await measure(openClient, pixelsPath, fixture)).join(" | ")} |`),
      );
  }
});
