import { clone, create, type MessageInitShape } from "@bufbuild/protobuf";
import { batch, signal } from "@preact/signals";
import { ShotSchema } from "@schema/service";
import type { Playback, PlaybackSchema } from "@schema/session";
import { CameraSchema, type ChannelView, ChannelViewSchema, type View, ViewSchema } from "@schema/view";
import { server } from "../network/connection";
import { frame, subject } from "./session";
import { type CameraFields, computeOrbit, computePanAndZoom } from "./viewportMaths";

/** The view as requested. Unset fields take their values from its preset. */
let requestedView = create(ViewSchema);
let camera = create(CameraSchema);
/** The preset's values for the fields that are unset in `camera`. */
let presetCamera: CameraFields = {};
let revision = 0;
let settingsRevision = 0;
const revisionSendTimesMs = new Map<number, number>();

/** The view with every field set, for display in forms. */
export const resolvedView = signal<View | undefined>(undefined);
export const playback = signal<Playback | undefined>(undefined);

export function getRequestedView(): View {
  return { ...clone(ViewSchema, requestedView), camera };
}

/** The view, size and time of the displayed frame, for pick and export requests. */
export function getCurrentShot() {
  return create(ShotSchema, {
    view: getRequestedView(),
    size: frame.value?.size,
    timeMs: frame.value?.timeMs,
  });
}

export function setView(view: View): void {
  requestedView = view;
  camera = view.camera ?? create(CameraSchema);
  settingsRevision = allocateRevision();
  server.send({ case: "look", value: { revision, change: { case: "view", value: view } } });
}

/** Applies `edit` to the requested view, and to the resolved view so that forms update before the reply. */
export function editView(edit: (view: View) => void): void {
  const view = getRequestedView();
  edit(view);
  setView(view);
  if (!resolvedView.value) return;
  const updatedView = clone(ViewSchema, resolvedView.value);
  edit(updatedView);
  resolvedView.value = updatedView;
}

export function editChannel(name: string, edit: (channel: ChannelView) => void): void {
  editView(({ channels }) => {
    const channel = channels.find((entry) => entry.name === name) ?? create(ChannelViewSchema, { name });
    if (!channels.includes(channel)) channels.push(channel);
    edit(channel);
  });
}

export function selectPreset(preset: string): void {
  // A slice view faces its plane, so its camera angles are not comparable with those of other views.
  const keepsCamera = !preset.endsWith("_axis") && (resolvedView.value?.slice?.plane ?? "none") === "none";
  setView(create(ViewSchema, { preset, camera: keepsCamera ? camera : undefined }));
}

export function setCamera(newCamera: MessageInitShape<typeof CameraSchema>): void {
  camera = create(CameraSchema, newCamera);
  server.send({
    case: "look",
    value: { revision: allocateRevision(), change: { case: "camera", value: camera } },
  });
}

export function resetCamera(): void {
  setCamera(subject.value?.view?.camera ?? {});
}

/** Deltas are in units of the image height, with x rightwards and y downwards. */
export function orbitCamera(deltaX: number, deltaY: number): void {
  setCamera(computeOrbit(camera, presetCamera, { x: deltaX, y: deltaY }));
}

/**
 * Pans by the deltas, then zooms by `zoomFactor` about `zoomCentre`, which is relative to the image centre.
 */
export function panAndZoom(
  deltaX: number,
  deltaY: number,
  zoomFactor = 1,
  zoomCentre = { x: 0, y: 0 },
): void {
  setCamera(computePanAndZoom(camera, presetCamera, { x: deltaX, y: deltaY }, zoomFactor, zoomCentre));
}

export function editPlayback(change: MessageInitShape<typeof PlaybackSchema>): void {
  server.send({ case: "playback", value: change });
}

export function seek(timeMs: number): void {
  editPlayback({ timeMs, playing: false });
}

function allocateRevision(): number {
  revisionSendTimesMs.set(++revision, performance.now());
  revisionSendTimesMs.delete(revision - 500);
  return revision;
}

/** Returns the time since `displayedRevision` was sent, or undefined on later calls for the same revision. */
export function popRevisionAgeMs(displayedRevision: number): number | undefined {
  const sendTimeMs = revisionSendTimesMs.get(displayedRevision);
  revisionSendTimesMs.delete(displayedRevision);
  return sendTimeMs && performance.now() - sendTimeMs;
}

/**
 * The server's echo of an earlier revision must not overwrite a later one. Revision 0 is another viewer's
 * change.
 */
function isRevisionCurrent(echoedRevision: number, latestRevision: number): boolean {
  if (echoedRevision !== 0) return echoedRevision >= latestRevision;
  return performance.now() - (revisionSendTimesMs.get(latestRevision) ?? -Infinity) > 1000;
}

export function setFollowing(following: boolean): void {
  revisionSendTimesMs.clear();
  server.send({ case: "follow", value: following });
}

server.on("viewState", (state) => {
  batch(() => {
    playback.value = state.playback;
    if (!state.view || !isRevisionCurrent(state.revision, settingsRevision)) return;
    requestedView = state.view;
    resolvedView.value = state.resolved;
    presetCamera = { ...state.resolved?.camera };
    for (const key of Object.keys(requestedView.camera ?? {})) delete presetCamera[key as keyof CameraFields];
  });
});
server.on("frame", (receivedFrame) => {
  if (isRevisionCurrent(receivedFrame.revision, revision))
    camera = receivedFrame.camera ?? create(CameraSchema);
});
