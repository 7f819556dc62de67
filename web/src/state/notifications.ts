import { signal } from "@preact/signals";
import { getErrorMessage } from "../widgets/format";

export interface UserNotification {
  text: string;
  isError: boolean;
}

/** The latest notification, which is dismissed after a timeout. */
export const notification = signal<UserNotification | undefined>(undefined);
let dismissTimer: number | undefined;

export function showNotification(text: string, isError = false): void {
  notification.value = { text, isError };
  window.clearTimeout(dismissTimer);
  dismissTimer = window.setTimeout(dismissNotification, isError ? 10000 : 3000 + 40 * text.length);
}

export function dismissNotification(): void {
  notification.value = undefined;
}

export function showError(error: unknown): void {
  showNotification(getErrorMessage(error), true);
}
