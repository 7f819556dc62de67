import {
  type DescField,
  type DescMessage,
  getOption,
  type MessageShape,
  ScalarType,
} from "@bufbuild/protobuf";
import { setting } from "@schema/options";
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { formatLabel, formatNumber } from "./format";

interface SliderProps {
  label: string;
  help?: string;
  /** The field's name, if it is a symbol from the literature. */
  symbol?: string;
  unit?: string;
  min: number;
  max: number;
  value: number;
  onInput(value: number): void;
}

export function Slider({ label, help, symbol, unit = "", min, max, value, onInput }: SliderProps) {
  const id = useId();
  const step = 10 ** Math.floor(Math.log10((max - min) / 100 || 1));
  // A range input counts steps from `min`, so `min` must be a multiple of `step`.
  const toTickValue = (stepCount: number) => Number((stepCount * step).toPrecision(12));
  return (
    <div class="slider" title={help}>
      <label for={id}>
        {label} {symbol && <code>{symbol}</code>}
      </label>
      <span aria-hidden="true">{`${formatNumber(value)} ${unit}`}</span>
      <input
        id={id}
        type="range"
        min={toTickValue(Math.ceil(min / step - 1e-9))}
        max={toTickValue(Math.floor(max / step + 1e-9))}
        step={step}
        value={value}
        style={{ "--fraction": `${(100 * (value - min)) / (max - min)}%` }}
        onInput={({ currentTarget }) => onInput(currentTarget.valueAsNumber)}
      />
    </div>
  );
}

export function Row({
  label,
  help,
  children,
}: {
  label: string;
  help?: string;
  children: ComponentChildren;
}) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children.
    <label class="row" title={help}>
      <span>{label}</span>
      {children}
    </label>
  );
}

interface SelectFieldProps {
  label: string;
  help?: string;
  /** Pairs of value and label. */
  options: [string, string][];
  /** With `name` and no `value`, this is an uncontrolled form field. */
  name?: string;
  value?: string;
  onChange?(value: string): void;
}

export function SelectField({ label, help, options, name, value, onChange }: SelectFieldProps) {
  return (
    <Row label={label} help={help}>
      <select name={name} value={value} onChange={({ currentTarget }) => onChange?.(currentTarget.value)}>
        {options.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </Row>
  );
}

export function toOptions(values: string[]): [string, string][] {
  return values.map((value) => [value, formatLabel(value)]);
}

export function listChoices(field: DescField): string[] {
  return getOption(field, setting).choices;
}

export function getFieldLabel(field: DescField): string {
  return getOption(field, setting).label;
}

interface SettingProps {
  field: DescField;
  value: unknown;
  onChange(value: string | number | boolean): void;
}

/** A control for one field, with the type, label, help and range in the schema. */
export function Setting({ field, value, onChange }: SettingProps) {
  const { label, help, min, max, choices } = getOption(field, setting);
  if (field.scalar === ScalarType.DOUBLE && min !== undefined && max !== undefined) {
    const symbol = help.startsWith(`${field.name}:`) ? field.name : undefined;
    const unit = field.name.endsWith("_mm") ? "mm" : "";
    return (
      <Slider {...{ label, help, symbol, unit, min, max }} value={Number(value ?? min)} onInput={onChange} />
    );
  }
  if (choices.length > 0)
    return <SelectField {...{ label, help, onChange }} options={toOptions(choices)} value={String(value)} />;
  return (
    <Row label={label} help={help}>
      {field.scalar === ScalarType.BOOL ? (
        <input
          type="checkbox"
          checked={value === true}
          onChange={({ currentTarget }) => onChange(currentTarget.checked)}
        />
      ) : field.scalar === ScalarType.DOUBLE ? (
        <NumberInput value={Number(value ?? 0)} onChange={onChange} />
      ) : (
        <input
          type="color"
          value={String(value)}
          onInput={({ currentTarget }) => onChange(currentTarget.value)}
        />
      )}
    </Row>
  );
}

export function NumberInput({
  value,
  onChange,
  label,
}: {
  value: number;
  onChange(value: number): void;
  label?: string;
}) {
  // A server message can re-render the form at any time, and must not overwrite text being typed.
  const [draft, setDraft] = useState<string>();
  return (
    <input
      type="number"
      step="any"
      aria-label={label}
      value={draft ?? Number(value.toPrecision(5))}
      onInput={({ currentTarget }) => setDraft(currentTarget.value)}
      onChange={({ currentTarget: { valueAsNumber } }) => {
        setDraft(undefined);
        if (Number.isFinite(valueAsNumber)) onChange(valueAsNumber);
      }}
    />
  );
}

interface SettingsProps<Schema extends DescMessage> {
  schema: Schema;
  /** Defaults to every field of `schema`. */
  names?: (keyof Schema["field"] & string)[];
  values: MessageShape<Schema> | undefined;
  onChange(change: object): void;
}

export function Settings<Schema extends DescMessage>({
  schema,
  names,
  values,
  onChange,
}: SettingsProps<Schema>) {
  const fields = names ? names.flatMap((name) => schema.field[name] ?? []) : schema.fields;
  return (
    <>
      {fields.map((field) => (
        <Setting
          key={field.name}
          field={field}
          value={(values as Record<string, unknown> | undefined)?.[field.localName]}
          onChange={(value) => onChange({ [field.localName]: value })}
        />
      ))}
    </>
  );
}
