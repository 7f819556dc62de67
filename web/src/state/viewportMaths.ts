// The Qt viewer implements the same functions, and tests/client_vectors.json specifies both. Node.js loads this
// module directly in that test, so its value imports have file extensions.
import type { Camera } from "@schema/view";
import { clamp } from "../widgets/format.ts";

/** A position. Unless stated otherwise, normalised to [0, 1] from the image's top left corner. */
export interface Point2d {
  x: number;
  y: number;
}

export type CameraFields = Omit<Camera, "$typeName" | "$unknown">;

function resolveCamera(camera: CameraFields, preset: CameraFields) {
  return {
    azimuthDeg: camera.azimuthDeg ?? preset.azimuthDeg ?? 0,
    elevationDeg: camera.elevationDeg ?? preset.elevationDeg ?? 0,
    zoom: camera.zoom ?? preset.zoom ?? 1,
    panX: camera.panX ?? preset.panX ?? 0,
    panY: camera.panY ?? preset.panY ?? 0,
  };
}

/**
 * `preset` supplies the fields that are unset in `camera`. `drag` is in units of the image height, with x
 * rightwards and y downwards.
 */
export function computeOrbit(camera: CameraFields, preset: CameraFields, drag: Point2d): CameraFields {
  const degreesPerHeight = 200;
  const current = resolveCamera(camera, preset);
  return {
    ...camera,
    azimuthDeg: (current.azimuthDeg - drag.x * degreesPerHeight) % 360,
    elevationDeg: clamp(current.elevationDeg + drag.y * degreesPerHeight, -90, 90),
  };
}

/** Pans by `drag`, then zooms by `zoomFactor` about `zoomCentre`, which is relative to the image centre. */
export function computePanAndZoom(
  camera: CameraFields,
  preset: CameraFields,
  drag: Point2d,
  zoomFactor: number,
  zoomCentre: Point2d,
): CameraFields {
  const current = resolveCamera(camera, preset);
  const zoom = clamp(current.zoom * zoomFactor, 0.2, 50);
  const gain = zoom / current.zoom;
  return {
    ...camera,
    zoom,
    panX: clamp(zoomCentre.x + (current.panX + drag.x - zoomCentre.x) * gain, -100, 100),
    panY: clamp(-zoomCentre.y + (current.panY - drag.y + zoomCentre.y) * gain, -100, 100),
  };
}

/** `name` is a choice of Camera.from. */
export function makeStandardCamera(name: string): CameraFields {
  return { from: name, azimuthDeg: 0, elevationDeg: 0 };
}

export function computeDistance(a: Point2d, b: Point2d): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

/** Resamples `stroke` at uniform arc length, so that the result is independent of pointer speed. */
export function resampleStroke(stroke: Point2d[]): Point2d[] {
  const [maxStepCount, minStepLength] = [120, 0.003];
  const segments = stroke.map((to, index) => {
    const from = stroke[index - 1] ?? to;
    return { from, to, length: computeDistance(from, to) };
  });
  const totalLength = segments.reduce((sum, { length }) => sum + length, 0);
  const stepCount = Math.min(maxStepCount, Math.floor(totalLength / minStepLength));
  const points = stroke.slice(0, 1);
  if (stepCount === 0) return points;
  const stepLength = totalLength / stepCount;
  let startLength = 0;
  for (const { from, to, length } of segments) {
    while (points.length < stepCount && points.length * stepLength < startLength + length) {
      const fraction = (points.length * stepLength - startLength) / length;
      points.push({ x: from.x + (to.x - from.x) * fraction, y: from.y + (to.y - from.y) * fraction });
    }
    startLength += length;
  }
  return [...points, ...stroke.slice(-1)];
}
