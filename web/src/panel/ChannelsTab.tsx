import { useSignal } from "@preact/signals";
import { type ChannelInfo, type ChannelView, ChannelViewSchema, type View, ViewSchema } from "@schema/view";
import { subject } from "../state/session";
import { editChannel, editView } from "../state/view";
import { Section } from "../widgets/Section";
import { NumberInput, Settings, Slider } from "../widgets/Setting";
import { TransferEditor } from "./TransferEditor";

export function ChannelsTab({ view }: { view: View }) {
  const selectedChannel = useSignal<string | undefined>(undefined);
  const channels = subject.value?.scene?.channels ?? [];
  const info = channels.find(({ name }) => name === (selectedChannel.value ?? view.show.at(-1)));
  const channelView = view.channels.find(({ name }) => name === info?.name);
  const setChannelShown = (name: string, isShown: boolean) => {
    const show = view.show.filter((other) => other !== name).concat(isShown ? [name] : []);
    editView((draft) => Object.assign(draft, { show }));
    if (isShown) selectedChannel.value = name;
  };
  return (
    <>
      <Section title="Shown">
        <ul class="channels">
          {channels.map(({ name, label }) => (
            <li key={name}>
              <input
                type="checkbox"
                aria-label={`Show ${label}`}
                checked={view.show.includes(name)}
                disabled={view.show.length === 1 && view.show[0] === name}
                onChange={({ currentTarget }) => setChannelShown(name, currentTarget.checked)}
              />
              <button
                type="button"
                aria-pressed={name === info?.name}
                onClick={() => {
                  selectedChannel.value = name;
                }}
              >
                {label}
              </button>
            </li>
          ))}
        </ul>
        <Settings
          schema={ViewSchema}
          names={["mix"]}
          values={view}
          onChange={(mix) => editView((draft) => Object.assign(draft, mix))}
        />
      </Section>
      {info && channelView && <ChannelSettings key={info.name} info={info} channelView={channelView} />}
    </>
  );
}

function ChannelSettings({ info, channelView }: { info: ChannelInfo; channelView: ChannelView }) {
  const updateChannel = (values: object) =>
    editChannel(info.name, (channel) => Object.assign(channel, values));
  const [low = info.min, high = info.max] = channelView.range;
  const settingsProps = { schema: ChannelViewSchema, values: channelView, onChange: updateChannel };
  return (
    <>
      <Section title={`${info.label}: transfer function`}>
        <TransferEditor info={info} channelView={channelView} curve="opacity" />
        {info.categories.length === 0 && (
          <>
            <Settings {...settingsProps} names={["colourMap"]} />
            <div class="row">
              <span>Range{info.unit && `, ${info.unit}`}</span>
              <span class="inline">
                <NumberInput
                  label="Low end of the range"
                  value={low}
                  onChange={(value) => updateChannel({ range: [value, high] })}
                />
                <NumberInput
                  label="High end of the range"
                  value={high}
                  onChange={(value) => updateChannel({ range: [low, value] })}
                />
              </span>
            </div>
          </>
        )}
        <Settings {...settingsProps} names={["mode"]} />
        {channelView.mode === "isosurface" && (
          <>
            <Slider
              label="Surface at"
              unit={info.unit}
              min={info.min}
              max={info.max}
              value={channelView.isoValue ?? low}
              onInput={(isoValue) => updateChannel({ isoValue })}
            />
            <Settings {...settingsProps} names={["isoOpacity"]} />
          </>
        )}
      </Section>
      {!info.painted && (
        <Section title="Opacity by gradient" collapsed>
          <TransferEditor info={info} channelView={channelView} curve="gradientOpacity" />
        </Section>
      )}
      <Section title="More" collapsed>
        <Settings
          {...settingsProps}
          names={["gamma", "smoothingMm", info.painted ? "contourInterval" : "equalise"]}
        />
      </Section>
    </>
  );
}
