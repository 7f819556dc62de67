import { create } from "@bufbuild/protobuf";
import { useSignal } from "@preact/signals";
import { type ChannelInfo, type ChannelView, CurvePointSchema, type Histogram } from "@schema/view";
import { useEffect, useId, useRef } from "preact/hooks";
import { server } from "../network/connection";
import { displayedTimeMs, sessionId, subject } from "../state/session";
import { editChannel } from "../state/view";
import { clamp, formatNumber } from "../widgets/format";

const [width, height] = [280, 120];

type Knot = { value: number; opacity: number };

/** The histogram of the displayed frame, polled every 700 ms while the frame changes. */
function useHistogram(channel: string): Histogram | undefined {
  const histogram = useSignal<Histogram | undefined>(undefined);
  useEffect(() => {
    let requestedMs: number | undefined;
    let isRequestPending = false;
    const refreshHistogram = async () => {
      if (isRequestPending || requestedMs === displayedTimeMs.peek()) return;
      [isRequestPending, requestedMs] = [true, displayedTimeMs.peek()];
      const request = { session: sessionId.peek(), channel, timeMs: requestedMs };
      histogram.value = await server
        .sendRequest({ case: "histogram", value: request }, "histogram")
        .catch(() => undefined);
      isRequestPending = false;
    };
    refreshHistogram();
    const timer = setInterval(refreshHistogram, 700);
    return () => clearInterval(timer);
  }, [channel]);
  return histogram.value;
}

function sumCountsByGradient({ gradientBins, jointCounts, counts }: Histogram): number[] {
  return Array.from({ length: gradientBins }, (_, row) =>
    jointCounts.slice(row * counts.length, (row + 1) * counts.length).reduce((sum, count) => sum + count, 0),
  );
}

/** Counts span many orders of magnitude, so bar heights are logarithmic. */
function makeHistogramPath(counts: number[], from: number, to: number): string {
  const maxLogCount = Math.log1p(Math.max(1, ...counts));
  const binWidth = (to - from) / counts.length;
  const bars = counts.map(
    (count) => `V${(height * (1 - (0.92 * Math.log1p(count)) / maxLogCount)).toFixed(1)}h${binWidth}`,
  );
  return `M${from} ${height}${bars.join("")}V${height}z`;
}

interface EditorProps {
  info: ChannelInfo;
  channelView: ChannelView;
  curve: "opacity" | "gradientOpacity";
}

/**
 * Edits an opacity curve over a histogram. Height is the square root of opacity, which expands the range of
 * low opacities.
 */
export function TransferEditor({ info, channelView, curve }: EditorProps) {
  const isValueCurve = curve === "opacity";
  const [min, max] = isValueCurve ? [info.min, info.max] : [0, 1];
  const histogram = useHistogram(info.name);
  const plot = useRef<SVGSVGElement>(null);
  const draggedIndex = useRef<number | undefined>(undefined);
  const gradientId = useId();

  const explicitKnots = channelView[curve].map(({ value = 0, opacity = 0 }) => ({ value, opacity }));
  const knots: Knot[] =
    explicitKnots.length > 0 ? explicitKnots : [min, max].map((value) => ({ value, opacity: 1 }));
  const toPixelX = (value: number) => width * clamp((value - min) / (max - min), 0, 1);
  const toPixelY = (opacity: number) => height * (1 - Math.sqrt(opacity));
  const saveKnots = (points: Knot[]) =>
    editChannel(info.name, (channel) => {
      channel[curve] = points.map((point) => create(CurvePointSchema, point));
    });
  const moveKnot = (index: number, { value, opacity }: Knot) => {
    const gap = (max - min) * 1e-4;
    const clampedValue = clamp(
      value,
      (knots[index - 1]?.value ?? -Infinity) + gap,
      (knots[index + 1]?.value ?? Infinity) - gap,
    );
    saveKnots(
      knots.map((knot, knotIndex) => (knotIndex === index ? { value: clampedValue, opacity } : knot)),
    );
  };
  const removeKnot = (index: number) =>
    knots.length > 1 && saveKnots(knots.filter((_, knotIndex) => knotIndex !== index));
  const toKnot = (x: number, y: number): Knot => ({
    value: min + (max - min) * clamp(x / width, 0, 1),
    opacity: clamp(1 - y / height, 0, 1) ** 2,
  });
  const getKnotAtPointer = ({ clientX, clientY }: PointerEvent) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(plot.current?.getScreenCTM()?.inverse());
    return toKnot(x, y);
  };
  const startDrag = (event: PointerEvent, index: number) => {
    event.stopPropagation();
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    draggedIndex.current = index;
  };
  const addKnot = (event: PointerEvent) => {
    const knot = getKnotAtPointer(event);
    const points = [...knots, knot].sort((a, b) => a.value - b.value);
    saveKnots(points);
    startDrag(event, points.indexOf(knot));
  };
  const handleKnotKey = (event: KeyboardEvent, index: number, { value, opacity }: Knot) => {
    const [deltaX, deltaY] =
      { ArrowLeft: [-4, 0], ArrowRight: [4, 0], ArrowUp: [0, -4], ArrowDown: [0, 4] }[event.key] ?? [];
    if (event.key === "Delete") removeKnot(index);
    if (deltaX === undefined || deltaY === undefined) return;
    event.preventDefault();
    moveKnot(index, toKnot(toPixelX(value) + deltaX, toPixelY(opacity) + deltaY));
  };

  const colours =
    channelView.colours.length > 0 && (channelView.colourMap === "custom" || info.categories.length > 0)
      ? channelView.colours
      : (subject.value?.scene?.colourMaps.find(({ name }) => name === channelView.colourMap)?.colours ?? []);
  const [low = min, high = max] = channelView.range;
  const curvePoints = `0,${toPixelY(knots[0]?.opacity ?? 0)} ${knots.map(({ value, opacity }) => `${toPixelX(value)},${toPixelY(opacity)}`).join(" ")} ${width},${toPixelY(knots.at(-1)?.opacity ?? 0)}`;
  const fillStyle = isValueCurve ? `url(#${gradientId})` : "currentColor";
  return (
    <div class="transfer">
      <svg
        ref={plot}
        viewBox={`-7 -7 ${width + 14} ${height + 26}`}
        aria-label={`Opacity of ${info.label} by ${isValueCurve ? "value" : "gradient"}`}
        onPointerDown={addKnot}
        onPointerMove={(event) =>
          draggedIndex.current !== undefined && moveKnot(draggedIndex.current, getKnotAtPointer(event))
        }
        onLostPointerCapture={() => {
          draggedIndex.current = undefined;
        }}
      >
        <linearGradient
          id={gradientId}
          gradientUnits="userSpaceOnUse"
          x1={(width * (low - min)) / (max - min)}
          x2={(width * (high - min)) / (max - min)}
        >
          {colours.map((colour, index) => (
            <stop
              key={index}
              offset={(index / Math.max(1, colours.length - 1)) ** (channelView.gamma ?? 1)}
              stop-color={colour}
            />
          ))}
        </linearGradient>
        <rect class="plot-background" width={width} height={height} />
        <polygon points={`0,${height} ${curvePoints} ${width},${height}`} fill={fillStyle} opacity="0.45" />
        {histogram && (
          <path
            class="counts"
            d={
              isValueCurve
                ? makeHistogramPath(histogram.counts, toPixelX(histogram.min), toPixelX(histogram.max))
                : makeHistogramPath(sumCountsByGradient(histogram), 0, width)
            }
          />
        )}
        <polyline points={curvePoints} />
        {isValueCurve && <rect y={height + 7} width={width} height="10" rx="3" fill={fillStyle} />}
        {knots.map((knot, index) => (
          <circle
            key={index}
            cx={toPixelX(knot.value)}
            cy={toPixelY(knot.opacity)}
            r="5.5"
            tabindex={0}
            role="slider"
            aria-label={`Opacity at ${formatNumber(knot.value)}`}
            aria-valuemin={0}
            aria-valuemax={1}
            aria-valuenow={knot.opacity}
            onPointerDown={(event) => startDrag(event, index)}
            onDblClick={() => removeKnot(index)}
            onKeyDown={(event) => handleKnotKey(event, index, knot)}
          />
        ))}
      </svg>
      <p class="axis">
        <span>{formatNumber(min)}</span>
        <span>Click adds, double-click removes</span>
        <span>{`${formatNumber(max)} ${isValueCurve ? info.unit : ""}`}</span>
      </p>
    </div>
  );
}
