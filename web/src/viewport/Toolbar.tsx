import { Tool_Gesture } from "@schema/session";
import { showError } from "../state/notifications";
import { commitSite, isTrialActive, setIntrinsicBeat, withIntrinsicBeat } from "../state/pacingTrial";
import { canSteer, status } from "../state/session";
import { activeTool, availableTools, radiusMm, radiusOverridesMm, selectTool } from "../state/tools";
import { resetCamera } from "../state/view";
import { IconButton, PathIcon } from "../widgets/Icon";

export function handleToolShortcut(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if ((event.target as Element).closest("input, select, textarea, dialog")) return;
  const tool = availableTools.value.find(({ shortcut }) => shortcut === event.key.toUpperCase());
  if (tool) selectTool(tool.id);
}

export function Toolbar() {
  return (
    <div class="toolbar" role="toolbar" aria-label="Tools" aria-orientation="vertical">
      {availableTools.value.map(({ id, label, shortcut, iconPath }) => (
        <button
          key={id}
          type="button"
          title={`${label} (${shortcut})`}
          aria-keyshortcuts={shortcut}
          aria-pressed={activeTool.value.id === id}
          onClick={() => selectTool(id)}
        >
          <PathIcon path={iconPath} />
          {label}
        </button>
      ))}
      <hr />
      <IconButton icon="orbit" label="Reset the camera" onClick={() => resetCamera()} />
    </div>
  );
}

export function ToolHint() {
  return (
    <div class="tool-hint pill">
      <span>
        {activeTool.value.hint}
        <span class="secondary-hint">
          {activeTool.value.gesture === Tool_Gesture.CLICK
            ? " · drag to turn · scroll to zoom"
            : " · Ctrl and drag to turn"}
        </span>
      </span>
      {isTrialActive.value && <TrialOptions />}
      {radiusMm.value !== undefined && (
        <label>
          Radius
          <input
            type="number"
            min="0.1"
            max="200"
            step="any"
            value={radiusMm.value}
            onChange={({ currentTarget }) => {
              const radius = currentTarget.reportValidity()
                ? currentTarget.valueAsNumber || undefined
                : radiusMm.value;
              radiusOverridesMm.value = { ...radiusOverridesMm.value, [activeTool.value.id]: radius };
            }}
          />
          mm
        </label>
      )}
    </div>
  );
}

function TrialOptions() {
  return (
    <>
      <label title="The scenario's rhythm and stimuli fire too, as in resynchronisation">
        <input
          type="checkbox"
          checked={withIntrinsicBeat.value}
          onChange={({ currentTarget }) => setIntrinsicBeat(currentTarget.checked)}
        />
        With its own beat
      </label>
      {canSteer.value && (
        <button
          type="button"
          disabled={!status.value?.pacingTrial}
          onClick={() => commitSite().catch(showError)}
        >
          Stimulate here
        </button>
      )}
    </>
  );
}
