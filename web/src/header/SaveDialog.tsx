import type { MessageInitShape } from "@bufbuild/protobuf";
import { signal, useSignal } from "@preact/signals";
import type { ExportRequestSchema } from "@schema/service";
import type { ComponentChildren } from "preact";
import { server } from "../network/connection";
import { generateRandomKey } from "../network/token";
import { saveFile } from "../network/transfers";
import { showNotification } from "../state/notifications";
import { canControl, canSteer, isImage, isOwner, sessionId, status } from "../state/session";
import { traces } from "../state/traces";
import { getCurrentShot } from "../state/view";
import { Dialog, useTask } from "../widgets/Dialog";
import { NumberInput } from "../widgets/Setting";

const videoProgress = signal<number | undefined>(undefined);
server.on("progress", (fraction) => {
  videoProgress.value = fraction;
});

/** Returns the displayed frame's shot, scaled to `width`. */
function makeScaledShot(width: number) {
  const { view, timeMs, size } = getCurrentShot();
  const height = 2 * Math.round((width * (size ? size.height / size.width : 1)) / 2);
  return { view, timeMs, size: { width, height: Math.max(2, Math.min(height, 4096)) } };
}

function ExportItem({
  title,
  description,
  children,
}: {
  title: string;
  description: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <li>
      <span class="grow">
        <b>{title}</b>
        <small>{description}</small>
      </span>
      {children}
    </li>
  );
}

export function SaveDialog({ onClose }: { onClose(): void }) {
  const task = useTask();
  const { firstMs = 0, lastMs = 0 } = status.peek() ?? {};
  const fromMs = useSignal(Math.max(firstMs, lastMs - 1000));
  const untilMs = useSignal(lastMs);
  const session = sessionId.value;

  const startTask = (progressLabel: string, action: () => Promise<unknown>) => {
    videoProgress.value = undefined;
    task.run(progressLabel, action);
  };
  const renderTaskButton = (label: string, progressLabel: string, action: () => Promise<unknown>) => (
    <button type="button" disabled={task.isBusy} onClick={() => startTask(progressLabel, action)}>
      {label}
    </button>
  );
  const renderImageButton = (label: string, width: number) =>
    renderTaskButton(label, "Drawing the image", async () =>
      saveFile(
        await server.sendRequest(
          { case: "draw", value: { session, shot: makeScaledShot(width), png: true } },
          "file",
        ),
      ),
    );
  const renderExportButton = (
    label: string,
    progressLabel: string,
    makeExportKind: () => MessageInitShape<typeof ExportRequestSchema>["what"],
  ) =>
    renderTaskButton(label, progressLabel, async () =>
      saveFile(
        await server.sendRequest({ case: "exportFile", value: { session, what: makeExportKind() } }, "file"),
      ),
    );
  const renderVideoButton = (label: string, width: number, gif: boolean) =>
    renderExportButton(label, "Drawing the video", () => ({
      case: "film",
      value: { shot: { ...makeScaledShot(width), timeMs: fromMs.value }, untilMs: untilMs.value, gif },
    }));
  const saveSession = async () => {
    const savedSession = await server.sendRequest(
      { case: "saveSession", value: { session, commandId: generateRandomKey() } },
      "session",
    );
    showNotification(`It is on the start page as “${savedSession.name}”.`);
    onClose();
  };

  return (
    <Dialog title="Save" onClose={onClose}>
      <ul class="list">
        <ExportItem title="Image" description="This view as a PNG, at its finest">
          {renderImageButton("1280 wide", 1280)}
          {renderImageButton("3840 wide", 3840)}
        </ExportItem>
        {canControl.value && lastMs > firstMs && (
          <ExportItem
            title="Video"
            description={
              <span class="inline">
                <NumberInput
                  label="Start of the video"
                  value={fromMs.value}
                  onChange={(time) => {
                    fromMs.value = time;
                  }}
                />
                to
                <NumberInput
                  label="End of the video"
                  value={untilMs.value}
                  onChange={(time) => {
                    untilMs.value = time;
                  }}
                />
                {!isImage.value && "ms"}
              </span>
            }
          >
            {renderVideoButton("MP4", 960, false)}
            {renderVideoButton("GIF", 560, true)}
          </ExportItem>
        )}
        {canControl.value && !isImage.value && (
          <>
            <ExportItem title="Traces" description="Every row so far, as CSV">
              {!!traces.peek()?.ecg.length &&
                renderExportButton("ECG", "Writing", () => ({ case: "ecgCsv", value: {} }))}
              {renderExportButton("Probes", "Writing", () => ({ case: "probesCsv", value: {} }))}
            </ExportItem>
            <ExportItem title="Report" description="One HTML page; and the scenario, with your changes">
              {renderExportButton("Report", "Writing the report", () => ({ case: "report", value: {} }))}
              {renderExportButton("Scenario", "Writing", () => ({ case: "scenario", value: {} }))}
            </ExportItem>
          </>
        )}
        {isOwner.value && canSteer.value && (
          <ExportItem title="The run" description="A copy on the server, which no quota touches">
            {renderTaskButton("Keep a copy", "Copying", saveSession)}
          </ExportItem>
        )}
      </ul>
      {task.renderStatus(videoProgress.value)}
    </Dialog>
  );
}
