// The Qt viewer formats numbers and labels too, and tests/client_vectors.json specifies both.

/** Cached, since constructing a NumberFormat is slow and numbers are formatted on every frame. */
const significantDigitFormats: Intl.NumberFormat[] = [];
const oneDecimalFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** Uses the Unicode minus sign, and no sign for zero. */
function formatDecimal(format: Intl.NumberFormat, value: number): string {
  return format.format(value).replace(/^-0$/, "0").replace("-", "−");
}

/** Formats `value` with at most `digits` significant digits and no trailing zeros. */
export function formatNumber(value: number, digits = 3): string {
  significantDigitFormats[digits] ??= new Intl.NumberFormat("en", { maximumSignificantDigits: digits });
  return formatDecimal(significantDigitFormats[digits], value);
}

export function formatMilliseconds(timeMs: number): string {
  return `${formatDecimal(oneDecimalFormat, timeMs)} ms`;
}

/** At most 2 decimals and 3 significant digits; empty unless `voltageMv` is finite. */
export function formatMillivolts(voltageMv: number): string {
  return Number.isFinite(voltageMv) ? `${formatNumber(Number(voltageMv.toFixed(2)))} mV` : "";
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function formatDate(seconds: number): string {
  return new Date(1000 * seconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function formatTimeRemaining(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s left`;
  return seconds < 5400
    ? `${Math.round(seconds / 60)} min left`
    : `${formatNumber(seconds / 3600, 2)} h left`;
}

/** "border_zone" becomes "Border zone", and "lv_apex" becomes "LV apex". */
export function formatLabel(name: string): string {
  return name.replaceAll(/[_-]/g, " ").replace(/^(lao|rao|mip|lv|rv)\b|^./, (start) => start.toUpperCase());
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
