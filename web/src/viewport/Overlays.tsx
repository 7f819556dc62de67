import { Tool_Action } from "@schema/session";
import type { Pick } from "@schema/view";
import { generateRandomKey } from "../network/token";
import { showError } from "../state/notifications";
import {
  canControl,
  frame,
  localViewer,
  presenter,
  presenterPosition,
  room,
  subject,
} from "../state/session";
import { activeTool, pickedPoint, sendAnnotation } from "../state/tools";
import type { Point2d } from "../state/viewportMaths";
import { formatNumber } from "../widgets/format";
import { IconButton } from "../widgets/Icon";
import { ripple, stroke } from "./gestures";

function toCssPosition({ x, y }: Point2d) {
  return { left: `${100 * x}%`, top: `${100 * y}%` };
}

/** Overlays that are anchored to positions in the image. */
export function Overlays() {
  const presenterPointer =
    localViewer.value?.following && presenterPosition.value && presenterPosition.value.x >= 0
      ? presenterPosition.value
      : undefined;
  return (
    <div class="overlays">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
        <polyline points={stroke.value.map(({ x, y }) => `${x},${y}`).join(" ")} />
      </svg>
      {ripple.value && <span key={ripple.value} class="ripple" style={toCssPosition(ripple.value)} />}
      <Annotations />
      {presenterPointer && (
        <span class="pointer" style={toCssPosition(presenterPointer)}>
          <span>{presenter.value?.name}</span>
        </span>
      )}
      {pickedPoint.value && (
        <div
          class={pickedPoint.value.position.x > 0.6 ? "callout flipped" : "callout"}
          style={toCssPosition(pickedPoint.value.position)}
        >
          {activeTool.value.action === Tool_Action.ANNOTATE ? (
            <AnnotationForm pick={pickedPoint.value.pick} />
          ) : (
            <PickValues pick={pickedPoint.value.pick} />
          )}
        </div>
      )}
    </div>
  );
}

function Annotations() {
  if (!room.value?.annotations.length) return null;
  return (
    <>
      {room.value.annotations.map(({ id, text, author }) => {
        const position = frame.value?.annotations[id];
        return (
          position && (
            <div key={id} class="callout" style={toCssPosition(position)}>
              <p class="note" title={author}>
                {text}
                {canControl.value && (
                  <IconButton
                    icon="close"
                    label="Remove this note"
                    onClick={() => sendAnnotation({ id }).catch(showError)}
                  />
                )}
              </p>
            </div>
          )
        );
      })}
    </>
  );
}

function PickValues({ pick: { positionMm, values } }: { pick: Pick }) {
  const getChannelLabel = (channel: string) =>
    subject.value?.scene?.channels.find(({ name }) => name === channel)?.label;
  const position = [positionMm?.x, positionMm?.y, positionMm?.z].map((mm) => (mm ?? 0).toFixed(1)).join(", ");
  return (
    <dl aria-live="polite">
      {values
        .filter(({ value }) => Number.isFinite(value))
        .map(({ channel, value, unit, category }) => (
          <div key={channel}>
            <dt>{getChannelLabel(channel) ?? channel}</dt>
            <dd>{category || `${formatNumber(value, 4)} ${unit}`}</dd>
          </div>
        ))}
      <div>
        <dt>LPS</dt>
        <dd>{position} mm</dd>
      </div>
    </dl>
  );
}

function focusInput(input: HTMLInputElement | null): void {
  input?.focus();
}

function AnnotationForm({ pick }: { pick: Pick }) {
  const submitAnnotation = (event: SubmitEvent) => {
    event.preventDefault();
    const text = String(new FormData(event.target as HTMLFormElement).get("text"));
    pickedPoint.value = undefined;
    sendAnnotation({ id: generateRandomKey(), text, positionMm: pick.positionMm }).catch(showError);
  };
  return (
    <form onSubmit={submitAnnotation}>
      <input
        name="text"
        aria-label="Note"
        placeholder="Write a note, then Enter"
        maxLength={100}
        autocomplete="off"
        required
        ref={focusInput}
      />
    </form>
  );
}
