import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatTimeRemaining, getErrorMessage } from "./format";
import { IconButton } from "./Icon";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : undefined} aria-label={title} onClose={onClose}>
      <div class="heading">
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={() => dialog.current?.close()} />
      </div>
      {children}
    </dialog>
  );
}

/** Runs a form's asynchronous action, and renders its progress and error message inline. */
export function useTask() {
  const progressLabel = useSignal("");
  const errorMessage = useSignal("");
  const startTimeMs = useRef(0);
  const estimateSecondsRemaining = (fraction: number) =>
    (((performance.now() - startTimeMs.current) / 1000) * (1 - fraction)) / fraction;
  const run = async (label: string, task: () => Promise<unknown>) => {
    [progressLabel.value, errorMessage.value, startTimeMs.current] = [label, "", performance.now()];
    await task().catch((error) => {
      errorMessage.value = getErrorMessage(error);
    });
    progressLabel.value = "";
  };
  const renderStatus = (fraction?: number) => (
    <>
      {progressLabel.value && (
        <p class="progress">
          {progressLabel.value}… {fraction ? formatTimeRemaining(estimateSecondsRemaining(fraction)) : ""}
          <progress key={fraction === undefined} aria-label={progressLabel.value} value={fraction} />
        </p>
      )}
      {errorMessage.value && (
        <p class="failure" role="alert">
          {errorMessage.value}
        </p>
      )}
    </>
  );
  return { isBusy: progressLabel.value !== "", errorMessage: errorMessage.value, run, renderStatus };
}
