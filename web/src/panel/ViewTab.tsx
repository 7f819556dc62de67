import { create, fromJson, type JsonValue, toJson } from "@bufbuild/protobuf";
import { signal } from "@preact/signals";
import {
  CameraSchema,
  LightingSchema,
  OverlaysSchema,
  ShapesSchema,
  ToneSchema,
  type View,
  ViewSchema,
} from "@schema/view";
import { subject } from "../state/session";
import { editView, getRequestedView, selectPreset, setCamera, setView } from "../state/view";
import { makeStandardCamera } from "../state/viewportMaths";
import { formatLabel } from "../widgets/format";
import { IconButton } from "../widgets/Icon";
import { Section } from "../widgets/Section";
import { listChoices, Settings } from "../widgets/Setting";

const groupSchemas = {
  lighting: LightingSchema,
  tone: ToneSchema,
  shapes: ShapesSchema,
  overlays: OverlaysSchema,
};

function GroupSettings({ view, group }: { view: View; group: keyof typeof groupSchemas }) {
  const updateSettings = (values: object) =>
    editView((draft) =>
      Object.assign(draft, { [group]: Object.assign(draft[group] ?? create(groupSchemas[group]), values) }),
    );
  return <Settings schema={groupSchemas[group]} values={view[group]} onChange={updateSettings} />;
}

export function ViewTab({ view }: { view: View }) {
  const updateSettings = (values: object) => editView((draft) => Object.assign(draft, values));
  return (
    <>
      <Section title="Preset">
        <div class="chips">
          {subject.value?.scene?.presets.map(({ name, label, help }) => (
            <button
              key={name}
              type="button"
              title={help}
              aria-pressed={view.preset === name}
              onClick={() => selectPreset(name)}
            >
              {label}
            </button>
          ))}
        </div>
      </Section>
      <Section title="Context-preserving rendering">
        <Settings
          schema={ViewSchema}
          names={["kappaT", "kappaS", "weight", "beta"]}
          values={view}
          onChange={updateSettings}
        />
      </Section>
      <Section title="Seen from">
        <div class="chips">
          {listChoices(CameraSchema.field.from).map((from) => (
            <button key={from} type="button" onClick={() => setCamera(makeStandardCamera(from))}>
              {formatLabel(from)}
            </button>
          ))}
        </div>
      </Section>
      <Section title="Light and tone" collapsed>
        <GroupSettings view={view} group="lighting" />
        <GroupSettings view={view} group="tone" />
        <Settings schema={ViewSchema} names={["background"]} values={view} onChange={updateSettings} />
      </Section>
      <Section title="Shapes and overlays" collapsed>
        <GroupSettings view={view} group="shapes" />
        <GroupSettings view={view} group="overlays" />
      </Section>
      <Section title="Bookmarks" collapsed>
        <Bookmarks />
      </Section>
    </>
  );
}

const bookmarksKey = "gheart-bookmarks";
const bookmarks = signal<[string, JsonValue][]>(JSON.parse(localStorage.getItem(bookmarksKey) ?? "[]"));

/** Removes the bookmark if `view` is undefined. */
function setBookmark(name: string, view?: View): void {
  const otherBookmarks = bookmarks.value.filter(([other]) => other !== name);
  bookmarks.value = view ? [...otherBookmarks, [name, toJson(ViewSchema, view)]] : otherBookmarks;
  localStorage.setItem(bookmarksKey, JSON.stringify(bookmarks.value));
}

function Bookmarks() {
  const addBookmark = (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    setBookmark(String(new FormData(form).get("name")), getRequestedView());
    form.reset();
  };
  return (
    <>
      {bookmarks.value.map(([name, view]) => (
        <div class="inline" key={name}>
          <button
            type="button"
            class="grow"
            onClick={() => setView(fromJson(ViewSchema, view, { ignoreUnknownFields: true }))}
          >
            {name}
          </button>
          <IconButton icon="remove" label={`Remove ${name}`} onClick={() => setBookmark(name)} />
        </div>
      ))}
      <form class="inline" onSubmit={addBookmark}>
        <input
          name="name"
          class="grow"
          aria-label="Name of this view"
          placeholder="Name this view"
          required
        />
        <button type="submit">Bookmark</button>
      </form>
    </>
  );
}
