import { computed, useSignal } from "@preact/signals";
import { Status_Phase, Tool_Action, Tool_Gesture } from "@schema/session";
import { useRef } from "preact/hooks";
import { server } from "../network/connection";
import { resizeImage } from "../state/navigation";
import { trialResult } from "../state/pacingTrial";
import { canSteer, driveSimulation, frame, localViewer, phase, presenter, status } from "../state/session";
import { activeTool } from "../state/tools";
import { resolvedView, setFollowing } from "../state/view";
import { useSize } from "../widgets/useSize";
import { setFrameCanvas } from "./frames";
import { gestureHandlers } from "./gestures";
import { Overlays } from "./Overlays";
import { Toolbar, ToolHint } from "./Toolbar";

const frameAspectRatio = computed(
  () => frame.value?.size && frame.value.size.width / frame.value.size.height,
);
const background = computed(() => resolvedView.value?.background);
const detail = computed(() => status.value?.detail);

export function Viewport() {
  const container = useRef<HTMLDivElement>(null);
  const containerSize = useSignal({ width: 0, height: 0 });
  useSize(container, (width, height) => {
    containerSize.value = { width, height };
    resizeImage(width, height);
  });
  // A follower's image has the presenter's aspect ratio, and is letterboxed.
  const { width, height } = containerSize.value;
  const aspectRatio = frameAspectRatio.value ?? width / height;
  const fittedSize =
    Math.abs((aspectRatio * height) / width - 1) < 0.005
      ? containerSize.value
      : { width: Math.min(width, height * aspectRatio), height: Math.min(height, width / aspectRatio) };
  return (
    <div class="viewport" ref={container} style={{ background: background.value }}>
      <div class="image" style={{ width: `${fittedSize.width}px`, height: `${fittedSize.height}px` }}>
        <canvas
          ref={setFrameCanvas}
          data-action={Tool_Action[activeTool.value.action]}
          data-gesture={Tool_Gesture[activeTool.value.gesture]}
          tabIndex={0}
          aria-label="The image. Arrows turn it, Shift and arrows move it, plus and minus zoom, and Enter uses the tool at its centre."
          {...gestureHandlers}
        />
        <Overlays />
      </div>
      {frameAspectRatio.value && <Toolbar />}
      <div class="viewport-banners">
        <Banner />
        {trialResult.value && (
          <p class="pill trial" role="status">
            {trialResult.value}
          </p>
        )}
      </div>
      {frameAspectRatio.value ? <ToolHint /> : <LoadingIndicator />}
    </div>
  );
}

function LoadingIndicator() {
  if (phase.value === Status_Phase.FAILED) return null;
  return (
    <div class="loading" role="status">
      <img src="icon.svg" alt="" />
      {detail.value || "Drawing the first image"}…
    </div>
  );
}

function Banner() {
  if (server.state.value === "lost")
    return (
      <p class="pill warning" role="alert">
        The connection is lost. Trying again…
      </p>
    );
  if (phase.value === Status_Phase.FAILED) {
    return (
      <p class="pill warning" role="alert">
        {detail.value}
        {canSteer.value && (
          <button type="button" onClick={() => driveSimulation({ running: true })}>
            Try again
          </button>
        )}
      </p>
    );
  }
  if (phase.value === Status_Phase.QUEUED)
    return <p class="pill">This run starts when another ends or pauses.</p>;
  if (!presenter.value || presenter.value === localViewer.value) return null;
  const following = localViewer.value?.following ?? false;
  return (
    <p class="pill">
      {following ? `Following ${presenter.value.name}` : `${presenter.value.name} is presenting`}
      <button type="button" onClick={() => setFollowing(!following)}>
        {following ? "Look on my own" : "Follow"}
      </button>
    </p>
  );
}
