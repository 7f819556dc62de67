import { computed, useSignal } from "@preact/signals";
import { Status_Phase } from "@schema/session";
import { hasTraces, tracesAreOpen } from "../dock/TracePlots";
import { server } from "../network/connection";
import { panelIsOpen } from "../panel/Panel";
import { formatSessionUrl } from "../state/navigation";
import { isImage, isOwner, phase, room, status, subject } from "../state/session";
import { streamStatistics } from "../viewport/frames";
import { Dialog } from "../widgets/Dialog";
import { formatNumber, formatTimeRemaining } from "../widgets/format";
import { Icon, IconButton } from "../widgets/Icon";
import { ParticipantsDialog } from "./ParticipantsDialog";
import { SaveDialog } from "./SaveDialog";

const progressText = computed(() => {
  const { rateMsPerS, endMs, lastMs = 0, phaseLabel } = status.value ?? {};
  if (!rateMsPerS) return phaseLabel;
  const timeRemaining = endMs === undefined ? "" : ` · ${formatTimeRemaining((endMs - lastMs) / rateMsPerS)}`;
  return `Running at ${formatNumber(rateMsPerS, 2)} ms/s${timeRemaining}`;
});
const warningCount = computed(() => status.value?.warnings.length ?? 0);
const streamStatisticsText = computed(() => {
  const { framesPerSecond, latencyMs: delayMs } = streamStatistics.value;
  if (server.state.value !== "open") return "Not connected";
  return `${framesPerSecond} frames/s${delayMs === undefined ? "" : ` · ${Math.round(delayMs)} ms delay`}`;
});

export function Header() {
  const openDialog = useSignal<"people" | "save" | "warnings" | undefined>(undefined);
  const makeDialogSetter = (name?: typeof openDialog.value) => () => {
    openDialog.value = name;
  };
  const viewerCount = room.value?.viewers.length ?? 1;
  return (
    <header class="header">
      <a class="brand" href={formatSessionUrl(undefined)} title="All sessions and examples">
        <img src="icon.svg" alt="" />
        G-Heart
      </a>
      <div class="title">
        <h1>{room.value?.session?.name ?? "Session"}</h1>
        <span>{subject.value?.summary}</span>
      </div>
      {warningCount.value > 0 && (
        <button type="button" class="warnings" onClick={makeDialogSetter("warnings")}>
          {warningCount.value === 1 ? "1 warning" : `${warningCount.value} warnings`}
        </button>
      )}
      {!isImage.value && (
        <span class={`state phase-${Status_Phase[phase.value].toLowerCase()}`}>{progressText}</span>
      )}
      <span class="stream-statistics" title={`Drawn with ${server.description.value?.renderer}`}>
        {streamStatisticsText}
      </span>
      <button type="button" onClick={makeDialogSetter("people")}>
        <Icon name="people" />
        {viewerCount > 1 ? `${viewerCount} here` : isOwner.value ? "Share" : "People"}
      </button>
      <button type="button" disabled={!subject.value} onClick={makeDialogSetter("save")}>
        <Icon name="save" />
        Save
      </button>
      {hasTraces.value && (
        <IconButton
          icon="traces"
          label="Show traces"
          pressed={tracesAreOpen.value}
          onClick={() => {
            tracesAreOpen.value = !tracesAreOpen.value;
          }}
        />
      )}
      <IconButton
        icon="panel"
        label="Show settings"
        pressed={panelIsOpen.value}
        onClick={() => {
          panelIsOpen.value = !panelIsOpen.value;
        }}
      />
      {openDialog.value === "people" && <ParticipantsDialog onClose={makeDialogSetter()} />}
      {openDialog.value === "save" && <SaveDialog onClose={makeDialogSetter()} />}
      {openDialog.value === "warnings" && (
        <Dialog title="Warnings" onClose={makeDialogSetter()}>
          {status.peek()?.warnings.map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </Dialog>
      )}
    </header>
  );
}
