import { effect } from "@preact/signals";
import { render } from "preact";
import { stepFrames, Timeline, togglePlaying } from "./dock/Timeline";
import { TracePlots } from "./dock/TracePlots";
import { Header } from "./header/Header";
import { server } from "./network/connection";
import { restartWithToken } from "./network/token";
import { Panel } from "./panel/Panel";
import { StartPage } from "./start/StartPage";
import { targetSessionId } from "./state/navigation";
import { dismissNotification, notification } from "./state/notifications";
import { room } from "./state/session";
import { pickedPoint } from "./state/tools";
import { handleToolShortcut } from "./viewport/Toolbar";
import { Viewport } from "./viewport/Viewport";
import { IconButton } from "./widgets/Icon";
import "./styles/base.css";
import "./styles/workbench.css";
import "./styles/viewport.css";
import "./styles/start.css";

function Workbench() {
  return (
    <div class="workbench">
      <Header />
      <main>
        <Viewport />
        <TracePlots />
        <Timeline />
      </main>
      <Panel />
    </div>
  );
}

function LoginPage() {
  const submitToken = (event: SubmitEvent) => {
    event.preventDefault();
    restartWithToken(
      String(new FormData(event.target as HTMLFormElement).get("token"))
        .trim()
        .replace(/^.*#token=/, ""),
    );
  };
  return (
    <main class="login">
      <img src="icon.svg" alt="" />
      {server.state.value === "rejected" ? (
        <form class="stack" onSubmit={submitToken}>
          <h1>This link is not valid</h1>
          <p>
            It has expired or been revoked, or the server has started again with a new token. Open the link
            that the server printed, or paste its token here.
          </p>
          <div class="inline">
            <input name="token" class="grow" type="password" aria-label="Token" pattern="[ -~]+" required />
            <button type="submit" class="primary">
              Connect
            </button>
          </div>
        </form>
      ) : (
        <h1>{server.state.value === "lost" ? "Cannot get in. Trying again…" : "Connecting…"}</h1>
      )}
    </main>
  );
}

function NotificationBar() {
  return (
    <div class="notifications" role="status">
      {notification.value && (
        <p class={notification.value.isError ? "pill warning" : "pill"}>
          {notification.value.text}
          <IconButton icon="close" label="Dismiss" onClick={dismissNotification} />
        </p>
      )}
    </div>
  );
}

function App() {
  const isAuthenticated = server.description.value && server.state.value !== "rejected";
  return (
    <>
      {!isAuthenticated ? (
        <LoginPage />
      ) : targetSessionId.value === undefined ? (
        <StartPage />
      ) : (
        <Workbench key={targetSessionId.value} />
      )}
      <NotificationBar />
    </>
  );
}

addEventListener("keydown", handleToolShortcut);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") pickedPoint.value = undefined;
  if (!room.value || (event.target as Element).closest("input, select, textarea, button, summary, dialog"))
    return;
  if (event.key === " ") togglePlaying();
  if (event.key === "," || event.key === ".") stepFrames(event.key === "," ? -1 : 1);
});
effect(() => {
  document.title = [room.value?.session?.name, "G-Heart"].filter(Boolean).join(" · ");
});

server.open();
render(<App />, document.body);
