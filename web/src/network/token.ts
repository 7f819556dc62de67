const storageKey = `gheart-token:${location.pathname}`;

function parseTokenFromUrl(): string | undefined {
  const urlToken = /^#token=([^&]+)/.exec(location.hash)?.[1];
  return urlToken && (new URLSearchParams(`t=${urlToken.replaceAll("+", "%2B")}`).get("t") ?? undefined);
}

/** Stores `token` and reloads the page. */
export function restartWithToken(token: string): void {
  sessionStorage.setItem(storageKey, token);
  location.replace(location.pathname);
}

/**
 * Returns this tab's token. A token in the URL is moved to sessionStorage, so that it is not visible on a
 * shared screen and survives a reload.
 */
export function loadToken(): string {
  const urlToken = parseTokenFromUrl();
  if (urlToken) {
    sessionStorage.setItem(storageKey, urlToken);
    history.replaceState(null, "", location.pathname);
  }
  // Pasting a new link changes only the URL fragment, which does not trigger a reload.
  addEventListener("hashchange", () => parseTokenFromUrl() && location.reload());
  return sessionStorage.getItem(storageKey) ?? "";
}

/**
 * Encodes `token` as a subprotocol, the only WebSocket header that a script can set. Its character set is
 * restricted, hence the hexadecimal.
 */
export function encodeTokenProtocol(token: string): string {
  return `bearer.${toHex(new TextEncoder().encode(token))}`;
}

export function generateRandomKey(): string {
  return toHex(crypto.getRandomValues(new Uint8Array(16)));
}

function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
