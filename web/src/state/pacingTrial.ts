// A pacing site dragged over the heart. The server computes an eikonal beat for each position. One request is
// in flight at a time, always for the latest position. Selecting another tool ends the trial.
import { computed, effect, signal, untracked } from "@preact/signals";
import type { Vec3 } from "@schema/options";
import type { Traces } from "@schema/results";
import { Tool_Action } from "@schema/session";
import { server } from "../network/connection";
import { showError } from "./notifications";
import { sessionId, status } from "./session";
import { activeTool, requestPicks, selectTool, sendEvent } from "./tools";
import { getRequestedView, resolvedView, selectPreset } from "./view";
import type { Point2d } from "./viewportMaths";

/** The ECG of this viewer's trial. */
export const trialTraces = signal<Traces | undefined>(undefined);
export const withIntrinsicBeat = signal(false);
const site = signal<Vec3 | undefined>(undefined);
const isRequestPending = signal(false);
let pendingPosition: Point2d | undefined;
let isStale = false;

export const isTrialActive = computed(() => activeTool.value.action === Tool_Action.TRY_PACING);
export const trialResult = computed(
  () =>
    status.value?.pacingTrial?.summary ??
    (site.value && isRequestPending.value ? "Preparing the trial…" : ""),
);

async function requestTrial(): Promise<void> {
  isStale = false;
  const sitesMm = site.value ? [site.value] : [];
  const value = {
    session: sessionId.value,
    sitesMm,
    withOwnBeat: withIntrinsicBeat.value && sitesMm.length > 0,
  };
  const { traces } = await server.sendRequest({ case: "tryPacing", value }, "triedPacing");
  trialTraces.value = site.value && traces?.ecg.length ? traces : undefined;
}

async function pickSite(position: Point2d): Promise<void> {
  pendingPosition = undefined;
  const [pick] = await requestPicks([position]);
  if (!pick?.inTissue || !isTrialActive.value) return;
  site.value = pick.cellMm;
  isStale = true;
}

async function processRequests(): Promise<void> {
  if (isRequestPending.value) return;
  isRequestPending.value = true;
  while (isStale || pendingPosition)
    await (isStale || !pendingPosition ? requestTrial() : pickSite(pendingPosition)).catch(showError);
  isRequestPending.value = false;
}

export function moveSite(position: Point2d): void {
  pendingPosition = position;
  processRequests();
}

export function setIntrinsicBeat(isEnabled: boolean): void {
  withIntrinsicBeat.value = isEnabled;
  isStale = site.value !== undefined;
  processRequests();
}

/** Applies a stimulus at the trial site to the running simulation. */
export function commitSite(): Promise<void> {
  const pointsMm = status.value?.pacingTrial?.sitesMm;
  selectTool("");
  return sendEvent({ stimulus: { shape: { pointsMm } } }, "Stimulated");
}

/**
 * Selects the activation preset, and returns a function that ends the trial and restores the previous preset.
 */
function beginTrial(): () => void {
  const previousPreset = resolvedView.value?.preset ?? "activation";
  if (previousPreset !== "activation") selectPreset("activation");
  return () => {
    isStale = site.value !== undefined && sessionId.value !== "";
    pendingPosition = site.value = trialTraces.value = undefined;
    processRequests();
    if (!sessionId.value) selectTool("");
    else if (previousPreset !== "activation" && getRequestedView().preset === "activation")
      selectPreset(previousPreset);
  };
}

effect(() => (isTrialActive.value ? untracked(beginTrial) : undefined));
