import { useSignal } from "@preact/signals";
import { AnatomySchema, LabelsSchema } from "@schema/anatomy";
import type { Uploaded } from "@schema/service";
import { useEffect } from "preact/hooks";
import { uploadFiles } from "../network/transfers";
import { Dialog, useTask } from "../widgets/Dialog";
import { formatNumber } from "../widgets/format";
import { Jpeg } from "../widgets/Jpeg";
import { getFieldLabel, listChoices, Row } from "../widgets/Setting";
import { createSession } from "./createSession";

/** An entry of "labels" in the output of `gheart info --json`. */
interface Label {
  value: number;
  name?: string;
  volume_ml?: number;
  role?: string;
}

function parseLabels({ json }: Uploaded): Label[] {
  return (JSON.parse(json) as { labels?: Label[] }).labels ?? [];
}

/** JSON.stringify is usable here, since JSON strings and arrays are also valid TOML. */
function formatScenarioToml(form: FormData, labels: Label[]): string {
  const spacing = Number(form.get("spacing"));
  const roles = LabelsSchema.fields.flatMap(({ name }) => {
    const values = labels.map(({ value }) => value).filter((value) => form.get(`label-${value}`) === name);
    return values.length > 0 ? [`${name} = ${JSON.stringify(values)}`] : [];
  });
  const units = form.get("units") && `units = ${JSON.stringify(form.get("units"))}`;
  return ["[anatomy]", spacing > 0 && `spacing_mm = ${spacing}`, units, "[anatomy.labels]", ...roles]
    .filter(Boolean)
    .join("\n");
}

export function UploadDialog({ files, onClose }: { files: File[]; onClose(): void }) {
  const task = useTask();
  const uploadProgress = useSignal(0);
  const uploaded = useSignal<Uploaded | undefined>(undefined);
  useEffect(() => {
    const abortController = new AbortController();
    task.run(`Sending and reading ${files.length > 1 ? `${files.length} files` : "the file"}`, async () => {
      uploaded.value = await uploadFiles(
        files,
        (fraction) => {
          uploadProgress.value = fraction;
        },
        abortController.signal,
      );
    });
    return () => abortController.abort();
  }, [files]);

  const uploadResult = uploaded.value;
  const labels = uploadResult && !uploadResult.grey ? parseLabels(uploadResult) : [];
  const submitForm = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const asImage = event.submitter?.getAttribute("name") === "look";
    const request = {
      name: String(form.get("name")),
      upload: uploadResult?.upload,
      asImage,
      scenarioToml: formatScenarioToml(form, labels),
    };
    task.run(asImage ? "Opening" : "Building the model", () => createSession(request));
  };
  return (
    <Dialog title={uploadResult?.grey ? "Open a scan" : "Open a heart"} wide onClose={onClose}>
      {uploadResult && (
        <form class="stack" onSubmit={submitForm}>
          {uploadResult.previewJpeg.length > 0 && (
            <div class="preview">
              <Jpeg bytes={uploadResult.previewJpeg} alt="Axial, coronal and sagittal slices" />
            </div>
          )}
          {labels.length > 0 && (
            <p>Say what each label is. Muscle is simulated, and the rest helps to find its shape.</p>
          )}
          <ul class="list labels">
            {labels.map((label) => (
              <LabelRow key={label.value} label={label} colour={uploadResult.labelColours[label.value]} />
            ))}
          </ul>
          <details>
            <summary>What the file holds</summary>
            <pre>{uploadResult.text}</pre>
          </details>
          <Row label="Name of the session">
            <input name="name" maxLength={60} placeholder="Not the patient's" />
          </Row>
          {!uploadResult.grey && <GridRows />}
          <div class="inline end">
            {uploadResult.previewJpeg.length > 0 && (
              <button
                type="submit"
                name="look"
                class={uploadResult.grey ? "primary" : ""}
                disabled={task.isBusy}
              >
                {uploadResult.grey ? "Open" : "Only look at it"}
              </button>
            )}
            {!uploadResult.grey && (
              <button type="submit" class="primary" disabled={task.isBusy}>
                Run
              </button>
            )}
          </div>
        </form>
      )}
      {task.renderStatus(uploadProgress.value < 1 ? uploadProgress.value : undefined)}
    </Dialog>
  );
}

function GridRows() {
  return (
    <>
      <Row label="Grid spacing, mm">
        <input name="spacing" type="number" min="0.005" max="4" step="any" placeholder="To suit the server" />
      </Row>
      <Row label="The file's unit">
        <select name="units">
          <option value="">As the file says</option>
          {listChoices(AnatomySchema.field.units).map((unit) => (
            <option key={unit}>{unit}</option>
          ))}
        </select>
      </Row>
    </>
  );
}

function LabelRow({ label: { value, name, volume_ml, role }, colour }: { label: Label; colour?: string }) {
  return (
    <li>
      <span class="swatch" style={{ background: colour }} />
      <span class="grow">
        <b>{name || `Label ${value}`}</b>
        {volume_ml !== undefined && <small>{formatNumber(volume_ml)} mL</small>}
      </span>
      <select name={`label-${value}`} aria-label={`Label ${value}`}>
        <option value="">Left out</option>
        {LabelsSchema.fields.map((field) => (
          <option key={field.name} value={field.name} {...{ defaultSelected: field.name === role }}>
            {getFieldLabel(field)}
          </option>
        ))}
      </select>
    </li>
  );
}
