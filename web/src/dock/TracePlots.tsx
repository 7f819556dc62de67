import { computed, signal, useComputed, useSignal, useSignalEffect } from "@preact/signals";
import type { Traces } from "@schema/results";
import { useRef } from "preact/hooks";
import { trialTraces } from "../state/pacingTrial";
import { displayedTimeMs } from "../state/session";
import { pageSpanMs, pageStartMs, traces } from "../state/traces";
import { seek } from "../state/view";
import { clamp } from "../widgets/format";
import { useSize } from "../widgets/useSize";
import {
  type Box,
  computeScale,
  drawCurves,
  drawReadings,
  membraneScale,
  type Page,
  type Plot,
} from "./plot";

const plotGapPx = 4;
const defaultFontPx = 13;
const maxSeriesCount = 8;

export const tracesAreOpen = signal(innerHeight >= 600);
const hasEcg = computed(() => (traces.value?.ecg.length ?? 0) > 0);
const hasProbes = computed(() => (traces.value?.probes.length ?? 0) > 0);
const hasElectrograms = computed(() => (traces.value?.electrograms.length ?? 0) > 0);
export const hasTraces = computed(() => hasEcg.value || hasProbes.value || hasElectrograms.value);

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const isDark = signal(darkScheme.matches);
darkScheme.addEventListener("change", ({ matches }) => {
  isDark.value = matches;
});

function getSeriesColours(): string[] {
  return [200, 35, 140, 290, 0, 60, 170, 250].map((hue) => `hsl(${hue} 80% ${isDark.value ? 68 : 32}%)`);
}

type Layout = (boxes: Box[], rows: Traces) => Plot[];

const layOutEcgPlots: Layout = (boxes, { ecg }) => {
  const [limbScale, chestScale] = [computeScale(ecg.slice(0, 6)), computeScale(ecg.slice(6))];
  const colours = [isDark.value ? "#e9edf5" : "#1a1f2b"];
  return boxes.map((box, lead) => ({
    box,
    scale: lead < 6 ? limbScale : chestScale,
    series: ecg.slice(lead, lead + 1),
    colours,
  }));
};
const layOutProbePlots: Layout = (boxes, { probes }) =>
  boxes.map((box) => ({
    box,
    scale: membraneScale,
    series: probes.slice(-maxSeriesCount),
    colours: getSeriesColours(),
  }));
const layOutElectrogramPlots: Layout = (boxes, { electrograms }) =>
  boxes.map((box) => ({
    box,
    scale: computeScale(electrograms),
    series: electrograms.slice(0, maxSeriesCount),
    colours: getSeriesColours(),
  }));

/** A minimum span of 250 ms gives most trials the same time axis, so that QRS widths are comparable. */
function getTrialPage({ timeMs: timesMs }: Traces): Page {
  const [startMs = 0] = timesMs;
  return { timesMs, startMs, spanMs: Math.max(250, (timesMs.at(-1) ?? 0) - startMs) };
}

export function TracePlots() {
  if (!tracesAreOpen.value || !hasTraces.value) return null;
  return (
    <section class="traces" aria-label="Traces">
      {hasEcg.value && <Chart label="12-lead ECG" columns={6} rows={2} layOut={layOutEcgPlots} />}
      {hasProbes.value && <Chart label="Probes" columns={1} rows={1} layOut={layOutProbePlots} />}
      {hasElectrograms.value && (
        <Chart label="Electrograms" columns={1} rows={1} layOut={layOutElectrogramPlots} />
      )}
    </section>
  );
}

interface ChartProps {
  label: string;
  columns: number;
  rows: number;
  layOut: Layout;
}

/** The cursor moves on every frame and the curves rarely change, so they use separate canvases. */
function Chart({ label, columns, rows, layOut }: ChartProps) {
  const container = useRef<HTMLDivElement>(null);
  const curvesCanvas = useRef<HTMLCanvasElement>(null);
  const cursorCanvas = useRef<HTMLCanvasElement>(null);
  const size = useSignal({ width: 0, height: 0, zoom: 1 });
  useSize(container, (width, height) => {
    // Scale lines and labels with the page's font size, which is larger on a 4K screen.
    size.value = {
      width,
      height,
      zoom: Number.parseFloat(getComputedStyle(document.body).fontSize) / defaultFontPx,
    };
  });
  const chartLayout = useComputed(() => {
    const { width, height, zoom } = size.value;
    const trial = columns > 1 ? trialTraces.value : undefined;
    const displayedTraces = trial ?? traces.value;
    if (!displayedTraces || width === 0) return undefined;
    const [cellWidth, cellHeight] = [
      (width / zoom + plotGapPx) / columns,
      (height / zoom + plotGapPx) / rows,
    ];
    const boxes = Array.from({ length: columns * rows }, (_, index) => ({
      left: (index % columns) * cellWidth,
      top: Math.floor(index / columns) * cellHeight,
      width: cellWidth - plotGapPx,
      height: cellHeight - plotGapPx,
    }));
    const page = trial
      ? getTrialPage(trial)
      : { timesMs: displayedTraces.timeMs, startMs: pageStartMs.value, spanMs: pageSpanMs.value };
    return { page, plots: layOut(boxes, displayedTraces), hasCursor: !trial };
  });
  const resetCanvas = (canvas: HTMLCanvasElement | null) => {
    const { width, height, zoom } = size.value;
    const context =
      canvas &&
      Object.assign(canvas, {
        width: width * devicePixelRatio,
        height: height * devicePixelRatio,
      }).getContext("2d");
    context?.scale(devicePixelRatio * zoom, devicePixelRatio * zoom);
    return context;
  };
  useSignalEffect(() => {
    const context = resetCanvas(curvesCanvas.current);
    if (!chartLayout.value || !context) return;
    const style = getComputedStyle(context.canvas);
    for (const plot of chartLayout.value.plots) drawCurves(context, style, chartLayout.value.page, plot);
  });
  useSignalEffect(() => {
    const context = resetCanvas(cursorCanvas.current);
    if (!chartLayout.value || !context) return;
    const { page, plots, hasCursor } = chartLayout.value;
    const style = getComputedStyle(context.canvas);
    context.font = `600 11px ${style.fontFamily}`;
    const cursorMs = hasCursor ? displayedTimeMs.value : -Infinity;
    const readings = plots.flatMap((plot) => drawReadings(context, style, page, plot, cursorMs));
    container.current?.setAttribute("aria-description", readings.join(", "));
  });
  const seekToPointer = ({ offsetX, buttons }: PointerEvent) => {
    const cellWidth = (size.value.width + plotGapPx) / columns;
    if (buttons === 1 && !trialTraces.value)
      seek(
        pageStartMs.value +
          pageSpanMs.value * clamp((offsetX % cellWidth) / (cellWidth - plotGapPx), 0.005, 1),
      );
  };
  return (
    <div
      class="chart"
      ref={container}
      style={{ flexGrow: columns > 1 ? 3 : 1 }}
      role="img"
      aria-label={label}
      title={`${label}. Upright lines are 100 ms apart. Click to go to that time.`}
    >
      <canvas ref={curvesCanvas} />
      <canvas ref={cursorCanvas} onPointerDown={seekToPointer} onPointerMove={seekToPointer} />
    </div>
  );
}
