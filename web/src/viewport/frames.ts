import { signal } from "@preact/signals";
import type { Frame } from "@schema/session";
import { server } from "../network/connection";
import { showError } from "../state/notifications";
import { frame, sessionId } from "../state/session";
import { popRevisionAgeMs } from "../state/view";

/** Updated every second. `latencyMs` is the time from the latest input to the frame that reflects it. */
export const streamStatistics = signal<{ framesPerSecond: number; latencyMs?: number }>({
  framesPerSecond: 0,
});

let bitmapContext: ImageBitmapRenderingContext | null | undefined;
let displayQueue = Promise.resolve();
let frameCountThisSecond = 0;
let latencyMs: number | undefined;

export function setFrameCanvas(canvas: HTMLCanvasElement | null): void {
  bitmapContext = canvas?.getContext("bitmaprenderer");
}

/** A hidden tab delays its acknowledgements, so the server renders no frames for it. */
function waitUntilVisible(): Promise<unknown> | undefined {
  if (!document.hidden) return undefined;
  return new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

async function displayFrame(receivedFrame: Frame, session: string): Promise<void> {
  const bitmap = await createImageBitmap(new Blob([receivedFrame.jpeg as BlobPart], { type: "image/jpeg" }));
  if (!bitmapContext || session !== sessionId.value) return bitmap.close();
  const { width, height } = bitmap;
  if (bitmapContext.canvas.width !== width || bitmapContext.canvas.height !== height)
    Object.assign(bitmapContext.canvas, { width, height });
  bitmapContext.transferFromImageBitmap(bitmap);
  frame.value = receivedFrame;
  frameCountThisSecond += 1;
  latencyMs = popRevisionAgeMs(receivedFrame.revision) ?? latencyMs;
}

server.on("frame", (receivedFrame) => {
  const [session, connection] = [sessionId.value, server.description.value];
  displayQueue = displayQueue.then(async () => {
    await displayFrame(receivedFrame, session).catch(showError);
    await waitUntilVisible();
    if (connection === server.description.value)
      server.send({ case: "acknowledge", value: receivedFrame.sequence });
  });
});

setInterval(() => {
  streamStatistics.value = { framesPerSecond: frameCountThisSecond, latencyMs };
  frameCountThisSecond = 0;
}, 1000);
