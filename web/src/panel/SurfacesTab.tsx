import { create, getOption } from "@bufbuild/protobuf";
import { setting } from "@schema/options";
import { type ChannelInfo, type Surface, SurfaceSchema, type View, ViewSchema } from "@schema/view";
import { server } from "../network/connection";
import { saveFile } from "../network/transfers";
import { canControl, displayedTimeMs, sessionId, subject } from "../state/session";
import { editView, selectPreset } from "../state/view";
import { useTask } from "../widgets/Dialog";
import { IconButton } from "../widgets/Icon";
import { Section } from "../widgets/Section";
import { SelectField, Settings, Slider } from "../widgets/Setting";

const formats = ["stl", "ply", "obj", "vtp", "glb", "gltf"];

export function SurfacesTab({ view: { surfaces } }: { view: View }) {
  const setSurfaces = (newSurfaces: Surface[]) =>
    editView((draft) => Object.assign(draft, { surfaces: newSurfaces }));
  // The opaque heart would occlude the first surface, so add it through the "mesh" preset, which hides the
  // volume.
  const addSurface = () =>
    surfaces.length > 0 ? setSurfaces([...surfaces, create(SurfaceSchema)]) : selectPreset("mesh");
  return (
    <Section title="Surfaces">
      {surfaces.length === 0 && (
        <small>
          A closed mesh round all of a channel that is above a threshold: the anatomy, a scan's contrast, the
          moving wave. It can be saved for printing or meshing.
        </small>
      )}
      {surfaces.map((surface, index) => (
        <SurfaceSettings
          key={index}
          surface={surface}
          onReplace={(replacements) =>
            setSurfaces(surfaces.flatMap((other) => (other === surface ? replacements : other)))
          }
        />
      ))}
      <button
        type="button"
        disabled={surfaces.length >= getOption(ViewSchema.field.surfaces, setting).maxItems}
        onClick={addSurface}
      >
        Add a surface
      </button>
    </Section>
  );
}

function SurfaceSettings({
  surface,
  onReplace,
}: {
  surface: Surface;
  onReplace(replacements: Surface[]): void;
}) {
  const task = useTask();
  const channels = subject.value?.scene?.channels ?? [];
  const options = channels.map(({ name, label }): [string, string] => [name, label]);
  const info = channels.find(({ name }) => name === surface.channel);
  const updateSurface = (values: object) => onReplace([{ ...surface, ...values }]);
  const exportSurface = (event: SubmitEvent) => {
    event.preventDefault();
    const format = String(new FormData(event.target as HTMLFormElement).get("format"));
    const exportKind = { case: "mesh" as const, value: { surface, format, timeMs: displayedTimeMs.value } };
    task.run("Making the mesh", async () =>
      saveFile(
        await server.sendRequest(
          { case: "exportFile", value: { session: sessionId.value, what: exportKind } },
          "file",
        ),
      ),
    );
  };
  return (
    <div class="stack boxed">
      <SelectField
        label="Channel"
        options={options}
        value={surface.channel}
        onChange={(channel) => onReplace([create(SurfaceSchema, { channel })])}
      />
      {info && (
        <Threshold
          info={info}
          value={surface.isoValue ?? info.min}
          onChange={(isoValue) => updateSurface({ isoValue })}
        />
      )}
      <Settings
        schema={SurfaceSchema}
        names={["below", "smoothingMm", "colour"]}
        values={surface}
        onChange={updateSurface}
      />
      <SelectField
        label="Colour by"
        options={[["", "Its own colour"], ...options]}
        value={surface.colourBy}
        onChange={(colourBy) => updateSurface({ colourBy })}
      />
      <form class="inline end" onSubmit={exportSurface}>
        {canControl.value && (
          <>
            <select name="format" aria-label="Format">
              {formats.map((format) => (
                <option key={format} value={format}>
                  {format.toUpperCase()}
                </option>
              ))}
            </select>
            <button type="submit" class="grow" disabled={task.isBusy}>
              Save this surface
            </button>
          </>
        )}
        <IconButton icon="remove" label="Remove this surface" onClick={() => onReplace([])} />
      </form>
      {task.renderStatus()}
    </div>
  );
}

function Threshold({
  info,
  value,
  onChange,
}: {
  info: ChannelInfo;
  value: number;
  onChange(value: number): void;
}) {
  if (info.categories.length === 0)
    return (
      <Slider
        label="Threshold"
        unit={info.unit}
        min={info.min}
        max={info.max}
        value={value}
        onInput={onChange}
      />
    );
  const labels = info.categories
    .map((name, categoryIndex): [string, string] => [String(categoryIndex), name])
    .filter(([, name]) => name);
  return (
    <SelectField
      label="Label"
      options={labels}
      value={String(value)}
      onChange={(categoryIndex) => onChange(Number(categoryIndex))}
    />
  );
}
