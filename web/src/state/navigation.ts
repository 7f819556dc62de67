import { effect, signal, untracked } from "@preact/signals";
import { Error_Code, Join_Stance } from "@schema/session";
import { server } from "../network/connection";
import { generateRandomKey } from "../network/token";
import { showNotification } from "./notifications";
import { clearSession, frame, localViewer, presenter } from "./session";
import { getRequestedView, playback, resolvedView } from "./view";

const nameKey = "gheart-name";
const clientKey = generateRandomKey();

/** The session ID in the URL: "" selects the link's default session, and undefined the start page. */
export const targetSessionId = signal(parseSessionFromUrl());
/** In rendered pixels. The join message is not sent until this is known. */
let imageSize: { width: number; height: number } | undefined;
const hasImageSize = signal(false);

function parseSessionFromUrl(): string | undefined {
  return location.hash === "#sessions" ? undefined : (/^#session=(\w+)$/.exec(location.hash)?.[1] ?? "");
}

export function formatSessionUrl(session: string | undefined): string {
  return session === undefined ? "#sessions" : `#session=${session}`;
}

export function navigateTo(session: string | undefined): void {
  location.hash = formatSessionUrl(session);
}

export function setViewerName(name: string): void {
  localStorage.setItem(nameKey, name);
  server.send({ case: "rename", value: name });
}

/**
 * Takes the viewport's size in CSS pixels, and requests that times `devicePixelRatio`, limited by the
 * server's `comfortablePixels` and `maxPictureSide`.
 */
export function resizeImage(width: number, height: number): void {
  const limits = server.description.peek();
  if (!limits || width < 1 || height < 1) return;
  const scale = Math.min(
    devicePixelRatio,
    Math.sqrt(limits.comfortablePixels / (width * height)),
    limits.maxPictureSide / Math.max(width, height),
  );
  const size = { width: Math.ceil(width * scale - 0.5), height: Math.ceil(height * scale - 0.5) };
  imageSize = size;
  if (hasImageSize.peek()) server.send({ case: "resize", value: size });
  hasImageSize.value = true;
}

/** The Join fields that restore this viewer's stance, view and playback after a reconnection. */
function getRejoinState() {
  if (!localViewer.value || !frame.value) return {};
  if (localViewer.value.following) return { stance: Join_Stance.FOLLOW };
  const previousPlayback = playback.value;
  return {
    stance: presenter.value === localViewer.value ? Join_Stance.AUTOMATIC : Join_Stance.ALONE,
    view: getRequestedView(),
    playback: previousPlayback && { ...previousPlayback, timeMs: frame.value.timeMs },
  };
}

function joinSession(session: string): void {
  const name = localStorage.getItem(nameKey) ?? "";
  server.send({ case: "join", value: { session, name, clientKey, size: imageSize, ...getRejoinState() } });
}

addEventListener("hashchange", () => {
  if (parseSessionFromUrl() === targetSessionId.value) return;
  hasImageSize.value = false;
  clearSession();
  resolvedView.value = playback.value = undefined;
  targetSessionId.value = parseSessionFromUrl();
});

effect(() => {
  const session = targetSessionId.value;
  if (!server.description.value) return;
  if (session === undefined) server.send({ case: "leave", value: {} });
  else if (hasImageSize.value) untracked(() => joinSession(session));
});

server.on("left", ({ code, message }) => {
  // Connection reports these two codes itself when the stream closes.
  if (code !== Error_Code.UNAUTHENTICATED && code !== Error_Code.UNAVAILABLE) showNotification(message, true);
  if (code === Error_Code.NOT_FOUND) navigateTo(undefined);
});
