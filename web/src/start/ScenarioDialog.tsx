import { useEffect, useRef } from "preact/hooks";
import { Dialog, useTask } from "../widgets/Dialog";
import { createSession } from "./createSession";

function selectLine(editor: HTMLTextAreaElement, line: number): void {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  editor.scrollTop = (editor.scrollHeight * (line - 1)) / lines.length - editor.clientHeight / 2;
}

export function ScenarioDialog({ text, onClose }: { text: string; onClose(): void }) {
  const editor = useRef<HTMLTextAreaElement>(null);
  const task = useTask();
  useEffect(() => {
    const line = /^scenario:(\d+)/.exec(task.errorMessage)?.[1];
    if (line && editor.current) selectLine(editor.current, Number(line));
  }, [task.errorMessage]);
  const submitScenario = (event: SubmitEvent) => {
    event.preventDefault();
    const openEnded = new FormData(event.target as HTMLFormElement).has("endless");
    task.run("Checking", () => createSession({ scenarioToml: editor.current?.value, openEnded }));
  };
  return (
    <Dialog title="Scenario" wide onClose={onClose}>
      <form class="stack" onSubmit={submitScenario}>
        <textarea
          ref={editor}
          aria-label="Scenario, in TOML"
          rows={20}
          spellcheck={false}
          defaultValue={text}
        />
        {task.renderStatus()}
        <div class="inline">
          <label class="inline grow">
            <input type="checkbox" name="endless" />
            Run on past its duration, for as long as someone watches
          </label>
          <button type="submit" class="primary" disabled={task.isBusy}>
            Run
          </button>
        </div>
      </form>
    </Dialog>
  );
}
