import { getOption } from "@bufbuild/protobuf";
import { ConductancesSchema, DrugSchema, ShapeSchema } from "@schema/interventions";
import { setting } from "@schema/options";
import type { ComponentChildren } from "preact";
import { driveSimulation, status } from "../state/session";
import { sendEvent } from "../state/tools";
import { useTask } from "../widgets/Dialog";
import { formatLabel } from "../widgets/format";
import { Section } from "../widgets/Section";
import { getFieldLabel, listChoices, Row, SelectField, toOptions } from "../widgets/Setting";

const paceChoicesMsPerS = [10, 25, 50, 100, 250, 1000, 0];

interface FormFields {
  getText(name: string): string;
  getNumber(name: string): number;
}

function InterventionForm({
  action,
  apply,
  children,
}: {
  action: string;
  apply(fields: FormFields): Promise<void>;
  children: ComponentChildren;
}) {
  const task = useTask();
  const submitForm = (event: SubmitEvent) => {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    task.run("Applying", () =>
      apply({ getText: (name) => String(data.get(name)), getNumber: (name) => Number(data.get(name)) }),
    );
  };
  return (
    <form class="stack" onSubmit={submitForm}>
      {children}
      <button type="submit" disabled={task.isBusy}>
        {action}
      </button>
      {task.renderStatus()}
    </form>
  );
}

function NumberField({ label, name, defaultValue }: { label: string; name: string; defaultValue: number }) {
  return (
    <Row label={label}>
      <input type="number" name={name} min="0" step="any" defaultValue={defaultValue} required />
    </Row>
  );
}

function SpeedLimit() {
  const pace = status.value?.paceMsPerS ?? 0;
  return (
    <Row label="At most" help="How much simulated time may pass each second while someone watches.">
      <select
        value={pace}
        onChange={({ currentTarget }) => driveSimulation({ paceMsPerS: Number(currentTarget.value) })}
      >
        {[...new Set([...paceChoicesMsPerS, pace])].map((choice) => (
          <option key={choice} value={choice}>
            {choice ? `${choice} ms a second` : "No limit"}
          </option>
        ))}
      </select>
    </Row>
  );
}

export function ExperimentTab() {
  const applyDrug = ({ getText, getNumber }: FormFields) =>
    sendEvent(
      { drug: { name: getText("name"), doseNmolPerL: getNumber("dose") } },
      `${formatLabel(getText("name"))} given`,
    );
  const startPacing = ({ getText, getNumber }: FormFields) =>
    sendEvent(
      {
        stimulus: {
          shape: { site: [getText("site")] },
          periodMs: getNumber("period"),
          count: Math.round(getNumber("count")),
        },
      },
      "Pacing began",
    );
  const scaleCurrent = ({ getText, getNumber }: FormFields) =>
    sendEvent(
      { region: { changes: { scale: { [getText("current")]: getNumber("factor") } } } },
      "Current scaled",
    );
  const setPotassium = ({ getNumber }: FormFields) =>
    sendEvent({ region: { changes: { kOMmolPerL: getNumber("potassium") } } }, "Potassium set");
  return (
    <>
      <Section title="Simulation speed">
        <SpeedLimit />
      </Section>
      <Section title="Pacing">
        <InterventionForm action="Pace" apply={startPacing}>
          <SelectField label="Site" name="site" options={toOptions(listChoices(ShapeSchema.field.site))} />
          <NumberField label="Period, ms" name="period" defaultValue={500} />
          <NumberField label="Pulses" name="count" defaultValue={8} />
        </InterventionForm>
      </Section>
      <Section title="Drug">
        <InterventionForm action="Give the drug" apply={applyDrug}>
          <SelectField
            label="Drug"
            name="name"
            options={toOptions(getOption(DrugSchema.field.name, setting).suggestions)}
          />
          <NumberField label="Dose, nmol/L" name="dose" defaultValue={5} />
        </InterventionForm>
      </Section>
      <Section title="All tissue" collapsed>
        <InterventionForm action="Scale the current" apply={scaleCurrent}>
          <SelectField
            label="Current"
            name="current"
            options={ConductancesSchema.fields.map((field) => [field.localName, getFieldLabel(field)])}
          />
          <NumberField label="Factor" name="factor" defaultValue={0.5} />
        </InterventionForm>
        <InterventionForm action="Set potassium" apply={setPotassium}>
          <NumberField label="Potassium, mmol/L" name="potassium" defaultValue={5.4} />
        </InterventionForm>
      </Section>
    </>
  );
}
