import { useSignal } from "@preact/signals";
import type { Description_Example } from "@schema/service";
import type { SessionEntry } from "@schema/session";
import { useEffect, useRef } from "preact/hooks";
import { server } from "../network/connection";
import { formatSessionUrl } from "../state/navigation";
import { showError } from "../state/notifications";
import { isOwner } from "../state/session";
import { formatDate } from "../widgets/format";
import { Icon, IconButton } from "../widgets/Icon";
import { Jpeg } from "../widgets/Jpeg";
import { createSession } from "./createSession";
import { isHidden, listDroppedFiles } from "./droppedFiles";
import { ScenarioDialog } from "./ScenarioDialog";
import { UploadDialog } from "./UploadDialog";

const blankScenario = `name = "My experiment"

[anatomy]
builtin = "heart"

[[stimuli]]
site = "rv_apex"
period_ms = 600
`;

export function StartPage() {
  const sessions = useSignal<SessionEntry[]>([]);
  const examples = useSignal(server.description.peek()?.examples ?? []);
  const files = useSignal<File[]>([]);
  const directoryInput = useRef<HTMLInputElement>(null);
  const scenario = useSignal<string | undefined>(undefined);
  const refreshSessions = async () => {
    if (server.state.peek() !== "open") return;
    const reply = await server.sendRequest({ case: "listSessions", value: { thumbnails: true } }, "sessions");
    sessions.value = reply.sessions.reverse();
  };
  useEffect(() => {
    const pollSessions = () => refreshSessions().catch(showError);
    pollSessions();
    server.sendRequest({ case: "describe", value: { thumbnails: true } }, "description").then((reply) => {
      examples.value = reply.examples;
    }, showError);
    const timer = setInterval(pollSessions, 3000);
    return () => clearInterval(timer);
  }, []);

  const editScenario = (text?: string) => {
    scenario.value = text;
  };
  const openFiles = async (selectedFiles: File[]) => {
    if (selectedFiles.length === 0) throw new Error("There are no files in that.");
    if (selectedFiles.length === 1 && selectedFiles[0]?.name.endsWith(".toml"))
      editScenario(await selectedFiles[0].text());
    else files.value = selectedFiles;
  };
  const handleFileInput = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    openFiles([...(currentTarget.files ?? [])].filter((file) => !isHidden(file))).catch(showError);
    currentTarget.value = "";
  };
  const handleDrop = (event: DragEvent) => {
    event.preventDefault();
    if (isOwner.value && event.dataTransfer)
      listDroppedFiles(event.dataTransfer).then(openFiles).catch(showError);
  };
  const deleteSession = ({ id, name }: SessionEntry) => {
    if (!confirm(`Delete “${name}” and all that the server keeps of it?`)) return;
    server
      .sendRequest({ case: "deleteSession", value: { session: id } }, "done")
      .then(refreshSessions, showError);
  };

  return (
    <main class="start" onDragOver={(event) => event.preventDefault()} onDrop={handleDrop}>
      <h1 class="brand">
        <img src="icon.svg" alt="" />
        G-Heart
      </h1>
      <p class="lead">
        Simulate a heart's electrical activity, look inside it, and change it while it beats.
      </p>
      {server.state.value === "lost" && (
        <p class="failure" role="alert">
          The connection is lost. Trying again…
        </p>
      )}
      <h2>Sessions</h2>
      <ul class="cards">
        {sessions.value.map((session) => (
          <SessionCard key={session.id} session={session} onDelete={() => deleteSession(session)} />
        ))}
        {isOwner.value && (
          <li class="card new">
            <label>
              <Icon name="upload" />
              <b>Drop a heart here, or choose files</b>
              <small>A segmentation, a mesh, a scan, a DICOM directory or a scenario</small>
              <input type="file" multiple onChange={handleFileInput} />
            </label>
            <button type="button" onClick={() => directoryInput.current?.click()}>
              <Icon name="directory" />
              Choose a directory
            </button>
            <input
              type="file"
              hidden
              ref={directoryInput}
              {...{ webkitdirectory: true }}
              onChange={handleFileInput}
            />
            <button type="button" onClick={() => editScenario(blankScenario)}>
              <Icon name="code" />
              Write a scenario
            </button>
          </li>
        )}
      </ul>
      {isOwner.value && <h2>Examples</h2>}
      <ul class="cards">
        {examples.value.map((example) => (
          <ExampleCard
            key={example.name}
            example={example}
            onEdit={() => editScenario(example.scenarioToml)}
          />
        ))}
      </ul>
      {files.value.length > 0 && (
        <UploadDialog
          files={files.value}
          onClose={() => {
            files.value = [];
          }}
        />
      )}
      {scenario.value !== undefined && (
        <ScenarioDialog text={scenario.value} onClose={() => editScenario()} />
      )}
    </main>
  );
}

function Thumbnail({ jpeg }: { jpeg: Uint8Array }) {
  return (
    <span class="thumbnail">{jpeg.length > 0 ? <Jpeg bytes={jpeg} alt="" /> : <Icon name="traces" />}</span>
  );
}

function SessionCard({ session, onDelete }: { session: SessionEntry; onDelete(): void }) {
  const { id, name, stateLabel, viewers, created, thumbnailJpeg } = session;
  return (
    <li class="card">
      <a href={formatSessionUrl(id)}>
        <Thumbnail jpeg={thumbnailJpeg} />
        <b>{name}</b>
        <small>
          {[stateLabel, viewers > 0 && `${viewers} here`, formatDate(created)].filter(Boolean).join(" · ")}
        </small>
      </a>
      {isOwner.value && <IconButton icon="remove" label={`Delete ${name}`} onClick={onDelete} />}
    </li>
  );
}

function ExampleCard({
  example: { name, title, summary, thumbnailJpeg },
  onEdit,
}: {
  example: Description_Example;
  onEdit(): void;
}) {
  return (
    <li class="card example">
      <Thumbnail jpeg={thumbnailJpeg} />
      <b>{title}</b>
      <small title={summary}>{summary}</small>
      <span class="inline">
        <button
          type="button"
          class="primary"
          aria-label={`Run ${title}`}
          onClick={() => createSession({ example: name }).catch(showError)}
        >
          <Icon name="play" />
          Run
        </button>
        <button type="button" aria-label={`Edit ${title}`} onClick={onEdit}>
          Edit
        </button>
      </span>
    </li>
  );
}
