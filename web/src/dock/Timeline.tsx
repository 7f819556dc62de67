import { computed, useSignal } from "@preact/signals";
import { Status_Phase } from "@schema/session";
import { canSteer, displayedTimeMs, driveSimulation, isImage, phase, status } from "../state/session";
import { editPlayback, playback, seek } from "../state/view";
import { formatLabel, formatMilliseconds, formatNumber } from "../widgets/format";
import { IconButton } from "../widgets/Icon";

const isUnfinished = computed(
  () => phase.value !== Status_Phase.FINISHED && phase.value !== Status_Phase.FAILED,
);
/** During live playback, a viewer with steering permission pauses or resumes the simulation itself. */
const controlsSimulation = computed(() => canSteer.value && playback.value?.live);
const isPlaying = computed(() =>
  controlsSimulation.value ? phase.value !== Status_Phase.PAUSED : playback.value?.playing,
);

export function togglePlaying(): void {
  const { firstMs = 0, lastMs = 0 } = status.value ?? {};
  if (controlsSimulation.value) driveSimulation({ running: !isPlaying.value });
  else if (!isPlaying.value && !isUnfinished.value && displayedTimeMs.value >= lastMs)
    editPlayback({ timeMs: firstMs, playing: true });
  else editPlayback({ playing: !isPlaying.value });
}

export function stepFrames(frames: number): void {
  seek(displayedTimeMs.value + frames * (status.value?.intervalMs ?? 1) * (playback.value?.stride ?? 1));
}

function formatTime(time: number): string {
  return isImage.value ? `frame ${formatNumber(time, 6)}` : formatMilliseconds(time);
}

export function Timeline() {
  if (isImage.value && !status.value?.lastMs) return null;
  // Reserve the space, since every change of the image size forces a new render.
  if (!playback.value) return <div class="timeline" />;
  const { loop, speedMsPerS = 50, stride = 1, live } = playback.value;
  const unit = isImage.value ? "frames/s" : "ms/s";
  return (
    <section class="timeline" aria-label="Timeline">
      <div class="inline tight">
        <IconButton icon="back" label="Previous frame" onClick={() => stepFrames(-1)} />
        <IconButton
          icon={isPlaying.value ? "pause" : "play"}
          label={isPlaying.value ? "Pause" : "Play"}
          primary
          onClick={togglePlaying}
        />
        <IconButton icon="forward" label="Next frame" onClick={() => stepFrames(1)} />
      </div>
      <Scrubber />
      {isUnfinished.value ? (
        <button type="button" class="live" aria-pressed={live} onClick={() => editPlayback({ live: true })}>
          Live
        </button>
      ) : (
        canSteer.value &&
        phase.value === Status_Phase.FINISHED && (
          <button
            type="button"
            title="Simulate on from the end"
            onClick={() => driveSimulation({ running: true })}
          >
            Run on
          </button>
        )
      )}
      <NumberSelect
        label="Playback speed"
        value={speedMsPerS}
        choices={[-50, 2, 5, 10, 25, 50, 100, 250, 1000]}
        formatChoice={(speed) => `${speed} ${unit}`}
        onChange={(speed) => editPlayback({ speedMsPerS: speed })}
      />
      <NumberSelect
        label="Stride"
        value={stride}
        choices={[1, 2, 5, 10, 20]}
        formatChoice={(frames) => (frames === 1 ? "Every frame" : `1 frame in ${frames}`)}
        onChange={(frames) => editPlayback({ stride: frames })}
      />
      <IconButton
        icon="loop"
        label="Loop"
        pressed={loop ?? false}
        onClick={() => editPlayback({ loop: !loop })}
      />
    </section>
  );
}

interface NumberSelectProps {
  label: string;
  value: number;
  choices: number[];
  formatChoice(choice: number): string;
  onChange(choice: number): void;
}

function NumberSelect({ label, value, choices, formatChoice, onChange }: NumberSelectProps) {
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={({ currentTarget }) => onChange(Number(currentTarget.value))}
    >
      {[...new Set([...choices, value])].map((choice) => (
        <option key={choice} value={choice}>
          {formatChoice(choice)}
        </option>
      ))}
    </select>
  );
}

function Scrubber() {
  /** While the thumb is being dragged, its value and the range ignore server updates. */
  const dragState = useSignal<{ timeMs: number; maxMs: number } | undefined>(undefined);
  if (!status.value) return null;
  const { firstMs, lastMs, endMs, intervalMs, marks } = status.value;
  const maxMs =
    dragState.value?.maxMs ?? Math.max(endMs ?? 0, lastMs, displayedTimeMs.value, firstMs + intervalMs);
  const timeMs = dragState.value?.timeMs ?? displayedTimeMs.value;
  const toPercentage = (time: number) => `${(100 * (time - firstMs)) / (maxMs - firstMs)}%`;
  const endDrag = () => {
    dragState.value = undefined;
  };
  return (
    <>
      <span class="clock">{formatTime(displayedTimeMs.value)}</span>
      <div class="scrubber">
        <div class="events">
          {marks
            .filter((mark) => mark.timeMs >= firstMs && mark.timeMs <= maxMs)
            .map((mark, index) => (
              <span
                key={index}
                class={mark.kind === "stimulus" ? "" : "change"}
                style={{ left: toPercentage(mark.timeMs) }}
                title={`${formatLabel(mark.kind)}, ${formatTime(mark.timeMs)}`}
              />
            ))}
        </div>
        <input
          type="range"
          aria-label="Time"
          aria-valuetext={formatTime(timeMs)}
          min={firstMs}
          max={maxMs}
          step={intervalMs || 1}
          value={timeMs}
          style={{ "--fraction": toPercentage(timeMs), "--simulated-fraction": toPercentage(lastMs) }}
          onInput={({ currentTarget }) => {
            dragState.value = { timeMs: Math.min(currentTarget.valueAsNumber, lastMs), maxMs };
            seek(dragState.value.timeMs);
          }}
          onChange={endDrag}
          onPointerUp={endDrag}
        />
      </div>
    </>
  );
}
