import { signal } from "@preact/signals";
import { canSteer } from "../state/session";
import { resolvedView } from "../state/view";
import { ChannelsTab } from "./ChannelsTab";
import { CutTab } from "./CutTab";
import { ExperimentTab } from "./ExperimentTab";
import { SurfacesTab } from "./SurfacesTab";
import { ViewTab } from "./ViewTab";

const tabs = {
  Look: ViewTab,
  Channels: ChannelsTab,
  Cut: CutTab,
  Surfaces: SurfacesTab,
  Experiment: ExperimentTab,
};
type TabName = keyof typeof tabs;

export const panelIsOpen = signal(innerWidth >= 900);
const selectedTab = signal<TabName>("Look");

export function Panel() {
  if (!panelIsOpen.value) return null;
  const names = (Object.keys(tabs) as TabName[]).filter((name) => name !== "Experiment" || canSteer.value);
  const activeTab = names.includes(selectedTab.value) ? selectedTab.value : "Look";
  const Tab = tabs[activeTab];
  return (
    <aside class="panel" aria-label="Settings">
      <div class="tabs" role="tablist">
        {names.map((name) => (
          <button
            key={name}
            type="button"
            role="tab"
            aria-selected={name === activeTab}
            onClick={() => {
              selectedTab.value = name;
            }}
          >
            {name}
          </button>
        ))}
      </div>
      <div class="tab-body" role="tabpanel" aria-label={activeTab} key={activeTab}>
        {resolvedView.value && <Tab view={resolvedView.value} />}
      </div>
    </aside>
  );
}
