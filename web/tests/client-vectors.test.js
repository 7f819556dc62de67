// Checks the browser client against tests/client_vectors.json. tests/viewer/client_vectors_test.cpp does the same
// for the Qt viewer.
import assert from "node:assert/strict";
import { test } from "node:test";
import vectors from "../../tests/client_vectors.json" with { type: "json" };
import {
  computeOrbit,
  computePanAndZoom,
  makeStandardCamera,
  resampleStroke,
} from "../src/state/viewportMaths.ts";
import {
  formatLabel,
  formatMilliseconds,
  formatMillivolts,
  formatNumber,
  formatTimeRemaining,
} from "../src/widgets/format.ts";

const tolerance = 1e-9;

function parsePoint([x, y]) {
  return { x, y };
}

/** Asserts equal strings, numbers within `tolerance`, or objects with the same keys and such values. */
function assertMatches(actual, expected, message) {
  if (typeof expected === "string") return assert.equal(actual, expected, `${message}: got ${actual}`);
  if (typeof expected === "number")
    return assert.ok(Math.abs(actual - expected) < tolerance, `${message}: got ${actual}`);
  assert.deepEqual(Object.keys(actual).sort(), Object.keys(expected).sort(), message);
  for (const [key, value] of Object.entries(expected)) assertMatches(actual[key], value, `${message}.${key}`);
}

const functionsBySection = {
  number: ({ value, digits }) => formatNumber(value, digits),
  milliseconds: ({ value }) => formatMilliseconds(value),
  millivolts: ({ value }) => formatMillivolts(value ?? Number.NaN),
  timeRemaining: ({ value }) => formatTimeRemaining(value),
  label: ({ value }) => formatLabel(value),
  orbit: ({ camera, preset, drag }) => computeOrbit(camera, preset, parsePoint(drag)),
  panAndZoom: ({ camera, preset, drag, zoomFactor, zoomCentre }) =>
    computePanAndZoom(camera, preset, parsePoint(drag), zoomFactor, parsePoint(zoomCentre)),
  standardView: ({ name }) => makeStandardCamera(name),
};

for (const [section, compute] of Object.entries(functionsBySection)) {
  test(`${section} matches the shared vectors`, () => {
    assert.ok(vectors[section].cases.length > 0);
    for (const vector of vectors[section].cases)
      assertMatches(compute(vector), vector.expected, JSON.stringify(vector));
  });
}

test("strokes are resampled as in the shared vectors", () => {
  assert.ok(vectors.stroke.cases.length > 0);
  for (const { points, expectedCount, expectedByIndex } of vectors.stroke.cases) {
    const resampled = resampleStroke(points.map(parsePoint));
    assert.equal(resampled.length, expectedCount);
    for (const [index, expected] of Object.entries(expectedByIndex))
      assertMatches(resampled[index], parsePoint(expected), `point ${index} of ${JSON.stringify(points)}`);
  }
});
