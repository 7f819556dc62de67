import { signal } from "@preact/signals";
import { Tool_Gesture } from "@schema/session";
import { server } from "../network/connection";
import { showError } from "../state/notifications";
import { isTrialActive, moveSite } from "../state/pacingTrial";
import { localViewer, presenter, room } from "../state/session";
import { activeTool, applyTool, pickedPoint } from "../state/tools";
import { orbitCamera, panAndZoom, resetCamera } from "../state/view";
import { computeDistance, type Point2d, resampleStroke } from "../state/viewportMaths";
import { clamp } from "../widgets/format";

const clickTolerancePx = 5;

/** The stroke being drawn, and the position of the last click. */
export const stroke = signal<Point2d[]>([]);
export const ripple = signal<Point2d | undefined>(undefined);

/** The last position of each pressed pointer, in CSS pixels. */
const activePointers = new Map<number, Point2d>();
let gesture: Tool_Gesture | "camera" = Tool_Gesture.CLICK;

/** The event's target element has exactly the bounds of the image. */
function getImageRect(event: Event): DOMRect {
  return (event.currentTarget as HTMLElement).getBoundingClientRect();
}

function toNormalisedPosition(event: PointerEvent): Point2d {
  const { left, top, width, height } = getImageRect(event);
  return { x: clamp((event.clientX - left) / width, 0, 1), y: clamp((event.clientY - top) / height, 0, 1) };
}

function toCentredPosition({ left, top, width, height }: DOMRect, { x, y }: Point2d): Point2d {
  return { x: (x - left - width / 2) / height, y: (y - top - height / 2) / height };
}

function applyToolAt(position: Point2d): void {
  if (isTrialActive.value) moveSite(position);
  else applyTool([position]).catch(showError);
}

function clickAt(position: Point2d): void {
  ripple.value = position;
  applyToolAt(position);
}

function publishPointer(position: Point2d): void {
  const hasOtherViewers = presenter.value === localViewer.value && (room.value?.viewers.length ?? 0) > 1;
  if (hasOtherViewers) server.send({ case: "pointer", value: position });
}

function handleDrag(event: PointerEvent, from: Point2d, to: Point2d): void {
  const box = getImageRect(event);
  const [deltaX, deltaY] = [(to.x - from.x) / box.height, (to.y - from.y) / box.height];
  const secondPointer = [...activePointers].find(([id]) => id !== event.pointerId)?.[1];
  if (secondPointer) {
    const midpoint = { x: (to.x + secondPointer.x) / 2, y: (to.y + secondPointer.y) / 2 };
    panAndZoom(
      deltaX / 2,
      deltaY / 2,
      computeDistance(to, secondPointer) / Math.max(computeDistance(from, secondPointer), 1),
      toCentredPosition(box, midpoint),
    );
  } else if (event.shiftKey || event.buttons > 1) {
    panAndZoom(deltaX, deltaY);
  } else {
    orbitCamera(deltaX, deltaY);
  }
}

const arrowDirections: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-0.05, 0],
  ArrowRight: [0.05, 0],
  ArrowUp: [0, -0.05],
  ArrowDown: [0, 0.05],
};

export const gestureHandlers = {
  onPointerDown(event: PointerEvent) {
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    activePointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    pickedPoint.value = undefined;
    if (activePointers.size > 1 || event.button !== 0 || event.shiftKey || event.ctrlKey || event.metaKey)
      gesture = "camera";
    else gesture = activeTool.value.gesture;
    if (gesture === Tool_Gesture.DRAG) applyToolAt(toNormalisedPosition(event));
    stroke.value = gesture === Tool_Gesture.STROKE ? [toNormalisedPosition(event)] : [];
  },
  onPointerMove(event: PointerEvent) {
    publishPointer(toNormalisedPosition(event));
    const [from, to] = [activePointers.get(event.pointerId), { x: event.clientX, y: event.clientY }];
    if (!from || (gesture === Tool_Gesture.CLICK && computeDistance(from, to) < clickTolerancePx)) return;
    activePointers.set(event.pointerId, to);
    if (gesture === Tool_Gesture.STROKE) {
      stroke.value = [...stroke.value, toNormalisedPosition(event)];
    } else if (gesture === Tool_Gesture.DRAG) {
      applyToolAt(toNormalisedPosition(event));
    } else {
      gesture = "camera";
      handleDrag(event, from, to);
    }
  },
  onPointerUp(event: PointerEvent) {
    if (!activePointers.delete(event.pointerId)) return;
    if (gesture === Tool_Gesture.CLICK) clickAt(toNormalisedPosition(event));
    if (gesture !== Tool_Gesture.STROKE) return;
    const strokePoints = stroke.value;
    applyTool(resampleStroke(strokePoints))
      .catch(showError)
      .finally(() => {
        if (stroke.value === strokePoints) stroke.value = [];
      });
  },
  onPointerCancel(event: PointerEvent) {
    activePointers.delete(event.pointerId);
    stroke.value = [];
  },
  onPointerLeave: () => publishPointer({ x: -1, y: 0 }),
  onContextMenu: (event: Event) => event.preventDefault(),
  onWheel(event: WheelEvent) {
    event.preventDefault();
    pickedPoint.value = undefined;
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    const zoomCentre = toCentredPosition(getImageRect(event), { x: event.clientX, y: event.clientY });
    panAndZoom(0, 0, Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.0015)), zoomCentre);
  },
  onKeyDown(event: KeyboardEvent) {
    const arrow = arrowDirections[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow) (event.shiftKey ? panAndZoom : orbitCamera)(...arrow);
    else if (event.key === "+" || event.key === "=") panAndZoom(0, 0, 1.15);
    else if (event.key === "-") panAndZoom(0, 0, 1 / 1.15);
    else if (event.key === "0") resetCamera();
    else if (event.key === "Enter") clickAt({ x: 0.5, y: 0.5 });
    else return;
    event.preventDefault();
  },
};
