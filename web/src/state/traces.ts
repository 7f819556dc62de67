import { computed, effect, signal } from "@preact/signals";
import type { Traces, Traces_Series } from "@schema/results";
import { Status_Phase } from "@schema/session";
import { server } from "../network/connection";
import { displayedTimeMs, isImage, phase, sessionId, status, subject } from "./session";

/**
 * Traces are displayed one page (time window) at a time. The page is shorter early in a run, for higher time
 * resolution.
 */
export const pageSpanMs = computed(() => {
  const { endMs = Infinity, lastMs = 0 } = status.value ?? {};
  const spanMs = [250, 500].find((span) => lastMs <= span) ?? 1000;
  return Math.max(1, Math.min(spanMs, endMs, phase.value === Status_Phase.FINISHED ? lastMs : Infinity));
});
export const pageStartMs = computed(
  () => Math.max(0, Math.ceil(displayedTimeMs.value / pageSpanMs.value) - 1) * pageSpanMs.value,
);

/** Only the rows of the current and previous pages are stored, which bounds memory use. */
export const traces = signal<Traces | undefined>(undefined);

const lastMs = computed(() => status.value?.lastMs ?? 0);
const isFetching = signal(false);
let cacheState = { key: "", lastRequestKey: "" };

function concatenateSeries(
  previousSeries: Traces_Series[],
  previousRowCount: number,
  newSeries: Traces_Series[],
): Traces_Series[] {
  return newSeries.map((series, index) => {
    const previousValuesMv =
      previousSeries[index]?.valuesMv ?? new Array<number>(previousRowCount).fill(Number.NaN);
    return { ...series, valuesMv: previousValuesMv.concat(series.valuesMv) };
  });
}

async function fetchRows(key: string, fromMs: number, untilMs: number): Promise<void> {
  const cachedTraces = cacheState.key === key ? traces.peek() : undefined;
  const afterMs = cachedTraces?.timeMs.at(-1) ?? fromMs - 1e-6;
  if (afterMs >= untilMs) return;
  const rows = await server.sendRequest(
    { case: "traces", value: { session: sessionId.peek(), afterMs, untilMs } },
    "traces",
  );
  const cachedRowCount = cachedTraces?.timeMs.length ?? 0;
  cacheState = {
    key,
    lastRequestKey:
      rows.timeMs.length > 0 && (rows.timeMs.at(-1) ?? 0) < lastMs.peek() ? "" : cacheState.lastRequestKey,
  };
  traces.value = {
    ...rows,
    timeMs: (cachedTraces?.timeMs ?? []).concat(rows.timeMs),
    ecg: concatenateSeries(cachedTraces?.ecg ?? [], cachedRowCount, rows.ecg),
    probes: concatenateSeries(cachedTraces?.probes ?? [], cachedRowCount, rows.probes),
    electrograms: concatenateSeries(cachedTraces?.electrograms ?? [], cachedRowCount, rows.electrograms),
  };
}

effect(() => {
  if (!subject.value || isImage.value) {
    cacheState = { key: "", lastRequestKey: "" };
    traces.value = undefined;
    return;
  }
  const [fromMs, untilMs] = [pageStartMs.value - pageSpanMs.value, pageStartMs.value + pageSpanMs.value];
  const key = [sessionId.value, server.description.value?.instance, fromMs, untilMs].join();
  const requestKey = [
    key,
    Math.min(lastMs.value, untilMs + pageSpanMs.value),
    phase.value,
    server.state.value,
  ].join();
  if (isFetching.value || cacheState.lastRequestKey === requestKey) return;
  cacheState.lastRequestKey = requestKey;
  isFetching.value = true;
  // The next status retries the request, so errors are not reported.
  const finishFetch = () => {
    isFetching.value = false;
  };
  fetchRows(key, fromMs, untilMs).then(finishFetch, finishFetch);
});
