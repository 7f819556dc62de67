import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { computed, signal } from "@preact/signals";
import type { EventSchema } from "@schema/interventions";
import type { Vec3 } from "@schema/options";
import type { ToolUseSchema } from "@schema/service";
import { Role, Status_Phase, Tool_Action, ToolSchema } from "@schema/session";
import type { Pick } from "@schema/view";
import { server } from "../network/connection";
import { generateRandomKey } from "../network/token";
import { formatMilliseconds } from "../widgets/format";
import { showNotification } from "./notifications";
import { driveSimulation, phase, room, sessionId, subject } from "./session";
import { editPlayback, getCurrentShot, playback } from "./view";
import type { Point2d } from "./viewportMaths";

export const availableTools = computed(() => {
  const role = server.description.value?.role ?? Role.VIEW;
  const session = room.value?.session;
  return (subject.value?.tools ?? []).filter(
    ({ minRole, sessionKinds, excludedPhases }) =>
      session &&
      role >= minRole &&
      sessionKinds.includes(session.kind) &&
      !excludedPhases.includes(phase.value),
  );
});
/** Empty for the default tool. */
const selectedToolId = signal("");
/** The selected tool if it is available, otherwise the subject's first; a default message without a subject. */
export const activeTool = computed(
  () =>
    availableTools.value.find(({ id, isDefault }) =>
      selectedToolId.value ? id === selectedToolId.value : isDefault,
    ) ??
    availableTools.value[0] ??
    create(ToolSchema),
);

/** By tool id. */
export const radiusOverridesMm = signal<Record<string, number | undefined>>({});
export const radiusMm = computed(
  () => radiusOverridesMm.value[activeTool.value.id] ?? activeTool.value.radiusMm,
);
sessionId.subscribe(() => {
  radiusOverridesMm.value = {};
});

/** The point that was last inspected, or is being annotated. */
export const pickedPoint = signal<{ position: Point2d; pick: Pick } | undefined>(undefined);

/** An empty `toolId` selects the default tool. */
export function selectTool(toolId: string): void {
  selectedToolId.value = toolId;
  pickedPoint.value = undefined;
}

/** Steers the run, resuming it first if it has finished, and notifies "`confirmation` at 412 ms". */
async function sendSteerRequest(
  change:
    | { event: MessageInitShape<typeof EventSchema> }
    | { toolUse: MessageInitShape<typeof ToolUseSchema> },
  confirmation: string,
): Promise<void> {
  if (phase.value === Status_Phase.FINISHED) await driveSimulation({ running: true });
  const request = { session: sessionId.value, commandId: generateRandomKey(), ...change };
  const loggedEvent = await server.sendRequest({ case: "steer", value: request }, "event");
  if (!playback.value?.live) editPlayback({ live: true });
  const pausedSuffix = phase.value === Status_Phase.PAUSED ? " The simulation is paused." : "";
  showNotification(`${confirmation} at ${formatMilliseconds(loggedEvent.atMs ?? 0)}.${pausedSuffix}`);
}

export function sendEvent(event: MessageInitShape<typeof EventSchema>, confirmation: string): Promise<void> {
  return sendSteerRequest({ event }, confirmation);
}

export async function sendAnnotation(annotation: {
  id: string;
  text?: string;
  positionMm?: Vec3;
}): Promise<void> {
  await server.sendRequest({ case: "annotate", value: { session: sessionId.value, annotation } }, "done");
}

/**
 * Requests the picks at `points` in the displayed frame. Returns none if the tab has since changed session.
 */
export async function requestPicks(points: Point2d[]): Promise<Pick[]> {
  const request = { session: sessionId.value, shot: getCurrentShot(), points };
  const { picks } = await server.sendRequest({ case: "pick", value: request }, "picks");
  return request.session === sessionId.value ? picks : [];
}

/** Applies the active tool at a point or along a stroke. pacingTrial.ts applies TRY_PACING tools. */
export async function applyTool(points: Point2d[]): Promise<void> {
  const [tool, radius] = [activeTool.value, radiusMm.value];
  const picks = await requestPicks(points);
  if (tool.action !== Tool_Action.STEER) {
    pickedPoint.value = points[0] && picks[0]?.hit ? { position: points[0], pick: picks[0] } : undefined;
    return;
  }
  const cellsMm = picks.flatMap(({ inTissue, cellMm }) => (inTissue && cellMm ? [cellMm] : []));
  if (cellsMm.length > 0)
    return sendSteerRequest({ toolUse: { toolId: tool.id, cellsMm, radiusMm: radius } }, tool.confirmation);
  if (picks.some(({ hit }) => hit)) showNotification("That part is only drawn. Try the simulated muscle.");
}
