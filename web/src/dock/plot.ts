import type { Traces_Series } from "@schema/results";
import { formatMillivolts } from "../widgets/format";

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

/** The displayed time window. */
export interface Page {
  timesMs: number[];
  startMs: number;
  spanMs: number;
}

interface Scale {
  low: number;
  high: number;
  /** The grid spacing. */
  gridMv: number;
}

const gridMs = 100;

/** Computes one symmetric scale that contains the peak amplitude of every lead. */
export function computeScale(leads: Traces_Series[]): Scale {
  let peak = 0;
  for (const { valuesMv } of leads) for (const value of valuesMv) peak = Math.max(peak, Math.abs(value) || 0);
  const high = [0.5, 1, 1.5, 2, 3, 4, 6].find((limit) => limit >= peak) ?? 2 ** Math.ceil(Math.log2(peak));
  return { low: -1.05 * high, high: 1.05 * high, gridMv: high <= 2 ? 0.5 : Math.ceil(high / 4) };
}

export const membraneScale: Scale = { low: -100, high: 60, gridMv: 40 };

export interface Plot {
  box: Box;
  scale: Scale;
  series: Traces_Series[];
  colours: string[];
}

function toPixelX({ left, width }: Box, { startMs, spanMs }: Page, timeMs: number): number {
  return left + (width * (timeMs - startMs)) / spanMs;
}

/** Draws the series on an ECG grid: the current page, and the previous one at reduced opacity. */
export function drawCurves(
  context: CanvasRenderingContext2D,
  style: CSSStyleDeclaration,
  page: Page,
  { box, scale, series, colours }: Plot,
): void {
  const toPixelY = (mv: number) => box.top + (box.height * (scale.high - mv)) / (scale.high - scale.low);
  context.save();
  context.beginPath();
  context.roundRect(box.left, box.top, box.width, box.height, 5);
  context.clip();
  context.fillStyle = style.getPropertyValue("--plot-background");
  context.fill();
  context.fillStyle = style.getPropertyValue("--plot-grid");
  for (let ms = gridMs; ms < page.spanMs; ms += gridMs)
    context.fillRect(Math.round(toPixelX(box, page, page.startMs + ms)), box.top, 1, box.height);
  for (let line = Math.ceil(scale.low / scale.gridMv); line * scale.gridMv < scale.high; line += 1)
    context.fillRect(box.left, Math.round(toPixelY(line * scale.gridMv)), box.width, 1);

  context.lineJoin = "round";
  series.forEach(({ valuesMv }, index) => {
    context.strokeStyle = colours[index] ?? style.color;
    for (const pageOffset of [1, 0]) {
      context.globalAlpha = pageOffset ? 0.25 : 1;
      context.lineWidth = pageOffset ? 1 : 1.4;
      context.beginPath();
      // The canvas ignores NaN points, which a probe has before it is added.
      page.timesMs.forEach((timeMs, row) => {
        const shiftedMs = timeMs + pageOffset * page.spanMs;
        if (shiftedMs >= page.startMs && shiftedMs <= page.startMs + page.spanMs)
          context.lineTo(toPixelX(box, page, shiftedMs), toPixelY(valuesMv[row] ?? Number.NaN));
      });
      context.stroke();
    }
  });
  context.restore();
}

/** Draws the cursor with each series' name and value at `cursorMs`, and returns those readings. */
export function drawReadings(
  context: CanvasRenderingContext2D,
  style: CSSStyleDeclaration,
  page: Page,
  { box, scale, series, colours }: Plot,
  cursorMs: number,
): string[] {
  const nextRow = page.timesMs.findIndex((timeMs) => timeMs > cursorMs + 1e-6);
  const cursorRow = (nextRow < 0 ? page.timesMs.length : nextRow) - 1;
  const isLead = series.length === 1 && scale !== membraneScale;
  context.fillStyle = style.getPropertyValue("--accent");
  context.fillRect(toPixelX(box, page, cursorMs) - 0.5, box.top + 18, 1, box.height - 18);
  return series.map(({ name, valuesMv }, index) => {
    const reading = formatMillivolts(valuesMv[cursorRow] ?? Number.NaN);
    const top = box.top + 14 * (index + 1);
    context.fillStyle = colours[index] ?? style.color;
    context.textAlign = "right";
    context.fillText(isLead ? reading : `${name}  ${reading}`, box.left + box.width - 6, top);
    context.textAlign = "left";
    if (isLead) context.fillText(name, box.left + 6, top);
    return `${name} ${reading}`;
  });
}
