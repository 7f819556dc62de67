import { computed, signal } from "@preact/signals";
import {
  type Frame,
  type Point,
  Role,
  type Room,
  SessionEntry_Kind,
  type Status,
  Status_Phase,
  type Subject,
} from "@schema/session";
import { server } from "../network/connection";
import { showError, showNotification } from "./notifications";

/** Client-side copy of the state of this tab's session. */
export const room = signal<Room | undefined>(undefined);
export const subject = signal<Subject | undefined>(undefined);
export const status = signal<Status | undefined>(undefined);
export const presenterPosition = signal<Point | undefined>(undefined);
/** The displayed frame. */
export const frame = signal<Frame | undefined>(undefined);

export const sessionId = computed(() => room.value?.session?.id ?? "");
export const phase = computed(() => status.value?.phase ?? Status_Phase.PREPARING);
export const displayedTimeMs = computed(() => frame.value?.timeMs ?? 0);
export const isOwner = computed(() => server.description.value?.role === Role.OWNER);
export const canControl = computed(() => (server.description.value?.role ?? Role.VIEW) >= Role.CONTROL);
export const isImage = computed(() => room.value?.session?.kind === SessionEntry_Kind.IMAGE);
export const canSteer = computed(
  () => canControl.value && room.value?.session?.kind === SessionEntry_Kind.LIVE,
);
export const localViewer = computed(() => room.value?.viewers.find(({ id }) => id === room.value?.you));
export const presenter = computed(() => room.value?.viewers.find(({ id }) => id === room.value?.presenter));

export function clearSession(): void {
  for (const state of [room, subject, status, presenterPosition, frame]) state.value = undefined;
}

export function driveSimulation(change: { running?: boolean; paceMsPerS?: number }): Promise<unknown> {
  return server
    .sendRequest({ case: "drive", value: { session: sessionId.value, ...change } }, "status")
    .catch(showError);
}

server.on("room", (message) => {
  const previousRoom = room.value;
  room.value = message;
  const receivedControl =
    previousRoom?.controller && previousRoom.controller !== message.you && message.controller === message.you;
  if (receivedControl) showNotification("You have control of the simulation.");
});
server.on("subject", (message) => {
  subject.value = message;
});
server.on("status", (message) => {
  if (message.droppedFrames > 0 && status.value?.droppedFrames === 0n)
    showNotification(
      "This run has filled its disk quota, and now drops its oldest frames. Save it to keep what is there.",
    );
  status.value = message;
});
server.on("pointer", (message) => {
  presenterPosition.value = message;
});
server.on("error", ({ message }) => showNotification(message, true));
