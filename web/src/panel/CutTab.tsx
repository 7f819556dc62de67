import { create } from "@bufbuild/protobuf";
import { Vec3Schema } from "@schema/options";
import { type ClipPlane, ClipPlaneSchema, CropSchema, SliceSchema, type View } from "@schema/view";
import { subject } from "../state/session";
import { editView } from "../state/view";
import { IconButton } from "../widgets/Icon";
import { Section } from "../widgets/Section";
import { Settings, Slider } from "../widgets/Setting";

/** The side that a clip plane removes, with its normal in LPS. */
const sideNormals: Record<string, [number, number, number] | undefined> = {
  "Nearest the eye": undefined,
  Left: [1, 0, 0],
  Right: [-1, 0, 0],
  Anterior: [0, -1, 0],
  Posterior: [0, 1, 0],
  Superior: [0, 0, 1],
  Inferior: [0, 0, -1],
};

function getSideName({ normal }: ClipPlane): string {
  const direction = normal && [normal.x, normal.y, normal.z].join();
  return Object.keys(sideNormals).find((name) => sideNormals[name]?.join() === direction) ?? "Oblique";
}

function getSideNormal(side: string) {
  const [x, y, z] = sideNormals[side] ?? [];
  return x === undefined ? undefined : create(Vec3Schema, { x, y, z });
}

export function CutTab({ view }: { view: View }) {
  const hasSlice = (view.slice?.plane ?? "none") !== "none";
  const updateSlice = (values: object) =>
    editView((draft) => {
      draft.slice = Object.assign(draft.slice ?? create(SliceSchema), values);
      if ("plane" in values) draft.camera = undefined;
    });
  return (
    <>
      <Section title="Clip planes">
        <ClipPlanes planes={view.clipPlanes} />
      </Section>
      <Section title="Slice">
        <Settings
          schema={SliceSchema}
          names={hasSlice ? ["plane", "position", "thicknessMm"] : ["plane"]}
          values={view.slice}
          onChange={updateSlice}
        />
      </Section>
      <Section title="Crop box">
        <small>Keeps what lies between each pair of sides.</small>
        <CropBox view={view} />
      </Section>
    </>
  );
}

function ClipPlanes({ planes }: { planes: ClipPlane[] }) {
  const maxOffsetMm = Math.ceil(subject.value?.radiusMm ?? 100);
  const setPlanes = (clipPlanes: ClipPlane[]) => editView((draft) => Object.assign(draft, { clipPlanes }));
  const updatePlane = (plane: ClipPlane, values: Partial<ClipPlane>) =>
    setPlanes(planes.map((other) => (other === plane ? { ...plane, ...values } : other)));
  return (
    <>
      {planes.map((plane, index) => (
        <div class="stack boxed" key={index}>
          <div class="inline">
            Cut away
            <select
              class="grow"
              aria-label="Side to cut away"
              value={getSideName(plane)}
              onChange={({ currentTarget }) =>
                updatePlane(plane, { normal: getSideNormal(currentTarget.value) })
              }
            >
              {[...new Set([...Object.keys(sideNormals), getSideName(plane)])].map((side) => (
                <option key={side}>{side}</option>
              ))}
            </select>
            <IconButton
              icon="remove"
              label="Remove this plane"
              onClick={() => setPlanes(planes.filter((other) => other !== plane))}
            />
          </div>
          <Slider
            label="Offset"
            unit="mm"
            min={-maxOffsetMm}
            max={maxOffsetMm}
            value={plane.offsetMm ?? 0}
            onInput={(offsetMm) => updatePlane(plane, { offsetMm })}
          />
        </div>
      ))}
      <button
        type="button"
        disabled={planes.length >= 6}
        onClick={() => setPlanes([...planes, create(ClipPlaneSchema, { offsetMm: 0 })])}
      >
        Add a clip plane
      </button>
    </>
  );
}

function CropBox({ view: { crop } }: { view: View }) {
  const low = crop?.low.length ? crop.low : [0, 0, 0];
  const high = crop?.high.length ? crop.high : [1, 1, 1];
  const setCrop = (corners: { low: number[]; high: number[] }) =>
    editView((draft) => Object.assign(draft, { crop: create(CropSchema, corners) }));
  const minThickness = 0.01;
  return (
    <div class="columns">
      {[
        ["Right", "Left"],
        ["Anterior", "Posterior"],
        ["Inferior", "Superior"],
      ].map(([lowSide = "", highSide = ""], axis) => {
        const [from = 0, to = 1] = [low[axis], high[axis]];
        const replaceCoordinate = (corner: number[], fraction: number) =>
          corner.map((other, index) => (index === axis ? fraction : other));
        return [
          <Slider
            key={lowSide}
            label={lowSide}
            min={0}
            max={100}
            unit="%"
            value={100 * from}
            onInput={(percent) =>
              setCrop({ low: replaceCoordinate(low, Math.min(percent / 100, to - minThickness)), high })
            }
          />,
          <Slider
            key={highSide}
            label={highSide}
            min={0}
            max={100}
            unit="%"
            value={100 * to}
            onInput={(percent) =>
              setCrop({ low, high: replaceCoordinate(high, Math.max(percent / 100, from + minThickness)) })
            }
          />,
        ];
      })}
    </div>
  );
}
