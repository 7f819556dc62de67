import type { MessageInitShape } from "@bufbuild/protobuf";
import { useSignal } from "@preact/signals";
import type { Link, ShareRequestSchema } from "@schema/service";
import { Role, type Room_Viewer } from "@schema/session";
import { useEffect } from "preact/hooks";
import { server } from "../network/connection";
import { generateRandomKey } from "../network/token";
import { setViewerName } from "../state/navigation";
import {
  canControl,
  canSteer,
  isImage,
  isOwner,
  localViewer,
  presenter,
  room,
  sessionId,
  subject,
} from "../state/session";
import { Dialog, useTask } from "../widgets/Dialog";
import { formatDate } from "../widgets/format";
import { Row } from "../widgets/Setting";

const linkLifetimesS = { "An hour": 3600, "A day": 86400, "A week": 7 * 86400, "30 days": 30 * 86400 };

export function ParticipantsDialog({ onClose }: { onClose(): void }) {
  return (
    <Dialog title="People" onClose={onClose}>
      {!server.description.value?.user && (
        <Row label="Your name">
          <input
            maxLength={26}
            defaultValue={localViewer.value?.name}
            onChange={({ currentTarget }) => setViewerName(currentTarget.value)}
          />
        </Row>
      )}
      <ul class="list">
        {room.value?.viewers.map((viewer) => (
          <Participant key={viewer.id} viewer={viewer} />
        ))}
      </ul>
      {isOwner.value && <ShareLinks />}
    </Dialog>
  );
}

function Participant({ viewer }: { viewer: Room_Viewer }) {
  const { controller, you } = room.value ?? {};
  const isLocalViewer = viewer.id === you;
  const canTransferControl = canSteer.value && (isOwner.value || !controller || controller === you);
  const statusLabels = [
    isLocalViewer && "you",
    viewer === presenter.value ? "presenting" : viewer.following ? "following" : "on their own",
    viewer.id === controller && "in control",
    viewer.role === Role.VIEW && "views only",
  ];
  return (
    <li>
      <span class="avatar" aria-hidden="true">
        {[...viewer.name][0]}
      </span>
      <span class="grow">
        <b>{viewer.name}</b>
        <small>{statusLabels.filter(Boolean).join(" · ")}</small>
      </span>
      {isLocalViewer && canControl.value && viewer !== presenter.value && (
        <button type="button" onClick={() => server.send({ case: "present", value: {} })}>
          Present
        </button>
      )}
      {canTransferControl && viewer.id !== controller && viewer.role !== Role.VIEW && (
        <button type="button" onClick={() => server.send({ case: "giveControl", value: viewer.id })}>
          {isLocalViewer ? "Take control" : "Give control"}
        </button>
      )}
    </li>
  );
}

function ShareLinks() {
  const links = useSignal<Link[]>([]);
  const task = useTask();
  const sendShareRequest = (change?: MessageInitShape<typeof ShareRequestSchema>["change"]) =>
    task.run("Asking", async () => {
      const request = { session: sessionId.value, commandId: generateRandomKey(), change };
      links.value = (await server.sendRequest({ case: "share", value: request }, "links")).links.reverse();
    });
  useEffect(() => void sendShareRequest(), []);
  const createLink = (event: SubmitEvent) => {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    const scan = isImage.value || data.has("scan");
    sendShareRequest({
      case: "create",
      value: { role: Number(data.get("role")), lifetimeS: Number(data.get("lifetime")), scan },
    });
  };
  const hasScan = !isImage.value && subject.value?.scene?.channels.some(({ name }) => name === "image");
  return (
    <>
      <h3>Links to this session</h3>
      <form class="inline wrap" onSubmit={createLink}>
        <select name="role" class="grow" aria-label="What the link allows">
          <option value={Role.VIEW}>To view</option>
          <option value={Role.CONTROL}>To view and control</option>
        </select>
        <select name="lifetime" aria-label="How long it lasts">
          {Object.entries(linkLifetimesS).map(([text, seconds]) => (
            <option key={text} value={seconds} {...{ defaultSelected: seconds === 86400 }}>
              {text}
            </option>
          ))}
        </select>
        {hasScan && (
          <label class="inline">
            <input type="checkbox" name="scan" /> With the scan
          </label>
        )}
        <button type="submit" class="primary">
          Make a link
        </button>
      </form>
      {isImage.value && <small>Whoever has a link sees this scan.</small>}
      {task.errorMessage && task.renderStatus()}
      <ul class="list">
        {links.value.map((link) => (
          <li key={link.id} class="wrap">
            <span class="grow">
              <b>{link.role === Role.VIEW ? "To view" : "To view and control"}</b>
              <small>
                Until {formatDate(link.expires)}
                {link.scan && " · with the scan"}
              </small>
            </span>
            <button type="button" onClick={() => sendShareRequest({ case: "revoke", value: link.id })}>
              Revoke
            </button>
            {link.token && <NewLink token={link.token} />}
          </li>
        ))}
      </ul>
    </>
  );
}

function NewLink({ token }: { token: string }) {
  const url = `${location.origin}${location.pathname}#token=${token}`;
  const isCopied = useSignal(false);
  const copyUrl = async () => {
    await navigator.clipboard.writeText(url);
    isCopied.value = true;
  };
  return (
    <span class="inline full-width">
      <input
        class="grow"
        readOnly
        aria-label="The new link, which is shown only now"
        value={url}
        onFocus={({ currentTarget }) => currentTarget.select()}
      />
      <button type="button" class="primary" onClick={copyUrl}>
        {isCopied.value ? "Copied" : "Copy"}
      </button>
    </span>
  );
}
