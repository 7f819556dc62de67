// The Qt viewer in a real window, with browser participants, and behind tunnels and proxies.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { test } from "node:test";
import { waitUntil } from "./client-driver.js";
import { getProgramPath, withFixture } from "./fixture.js";
import { idleServerArguments, pacedSheetToml } from "./samples.js";

const centrePoint = [0.52, 0.58];
const smallWindow = { size: [900, 620] };

test("the window supports rotation, clipping, colour maps, stimuli, probes and image export", () =>
  withFixture(async ({ startServer, openWindow, writeFile, directory }) => {
    const { link } = await startServer([
      writeFile("sheet.toml", pacedSheetToml.replace("period_ms = 400", "")),
      "--threads",
      1,
    ]);
    const window = await openWindow(link, smallWindow);
    await waitUntil(async () => (await window.readTimeMs()) > 400);
    await window.press("Space");
    await window.waitForText("Paused");
    await window.click("Probe");
    await window.dragPointer(centrePoint);
    await window.waitForText(/^Probe placed at/);
    await window.press("S");
    await window.dragPointer(centrePoint);
    await window.playTo(Math.round(await window.waitForEventTimeMs("Stimulated")) + 10);
    await waitUntil(async () => (await window.readTraceValue("Probes", "probe2")) > -20);
    assert.ok((await window.readVoltageMv(centrePoint)) > -20);

    await window.seek(100);
    await window.runCommand("stroke", "Traces", [[0.02, 0.5]]);
    await waitUntil(async () => (await window.readTimeMs()) < 30);
    // At 12 ms the first wavefront is halfway across the sheet.
    await window.seek(12);
    await window.expectImageChange(() => window.dragPointer([0.4, 0.5], [0.6, 0.5]));
    await window.expectImageChange(() => window.press("Ctrl+0"));
    await window.click("Channels");
    await waitUntil(() => window.runCommand("read", "Transfer function"));
    await window.expectImageChange(() => window.fill("Colour map", "Viridis"));
    await window.saveScreenshot("qt-channels");
    await window.click("Cut");
    await window.click("Add a clip plane");
    await window.expectImageChange(() => window.fill("Side to cut away", "Left"));
    await window.expectImageChange(() => window.click("Remove this plane"));

    await window.click("Save the image…");
    await window.chooseFile(join(directory, "sheet"));
    await window.waitForText(/^Saved/);
    const [renderedWidth] = await window.sendCommand("drawn");
    assert.ok(readFileSync(join(directory, "sheet.png")).readUInt32BE(16) > 1.9 * renderedWidth);
    await window.click("Save the image…");
    await window.chooseFile(join(directory, "sheet.bmp"));
    await window.waitForText(/^Nothing was saved/);
  }));

test("Qt and browser guests follow a presenter, receive control, and reconnect after a restart", () =>
  withFixture(async ({ startServer, openBrowserTab, openWindow, writeFile }) => {
    const serverArguments = [
      writeFile("sheet.toml", pacedSheetToml),
      "--token-file",
      writeFile("token", "token-from-a-file"),
      "--threads",
      1,
    ];
    const server = await startServer(serverArguments);
    const viewport = { width: 760, height: 480 };
    const owner = await openBrowserTab(`${server.link}#token=token-from-a-file`, { viewport });
    await owner.getButton("Stimulate").waitFor();
    await owner.click("Pause");
    await owner.dragPointer(centrePoint);
    await owner.waitForText(/^Stimulated at/);
    await owner.click("Share");
    await owner.page.getByLabel("Your name").fill("<i>Ada</i>");
    const viewLink = await owner.createShareLink("To view");
    const viewOnlyGuest = await openBrowserTab(viewLink, { viewport });
    const window = await openWindow(await owner.createShareLink("To view and control"), smallWindow);
    await window.waitForText("Following <i>Ada</i>");
    await viewOnlyGuest.waitForText("Following <i>Ada</i>");

    await window.click("Stimulate");
    await window.dragPointer(centrePoint);
    await window.waitForText("<i>Ada</i> has control of the simulation");
    await owner.click("Give control");
    await window.waitForText("You have control");
    await window.dragPointer(centrePoint);
    await window.waitForText(/^Stimulated at/);
    await owner.click("Close");
    await window.expectImageChange(() =>
      viewOnlyGuest.expectImageChange(() => owner.dragPointer([0.4, 0.4], [0.6, 0.4])),
    );
    await window.click("People");
    await window.saveScreenshot("qt-following");

    // Rotating the camera stops following the presenter.
    await window.expectImageChange(() => window.dragPointer([0.6, 0.4], [0.4, 0.6]));
    await window.waitForText("<i>Ada</i> is presenting");
    await window.expectImageChange(() => window.click("Follow"));

    await server.stop();
    await window.waitForText("The connection is lost");
    await window.saveScreenshot("qt-lost");
    await startServer(serverArguments, new URL(server.link).port);
    await owner.getButton("3 here").waitFor();
    await window.waitForText("Following <i>Ada</i>");
    await window.expectImageChange(() =>
      viewOnlyGuest.expectImageChange(() => owner.click("Reset the camera")),
    );

    await window.click("Connect…");
    await window.connect(viewLink);
    await window.waitForImage();
    await window.waitForText("you · following · views only");
    assert.equal(await window.sendCommand("click", "Stimulate"), null);
    await owner.click("3 here");
    await owner.getButton("Revoke").last().click();
    await window.waitForText("This link is not valid");
    await window.saveScreenshot("qt-rejected");
  }));

test("both clients have the same tools and shortcuts, and the window adds and removes annotations", () =>
  withFixture(async ({ startServer, openBrowserTab, openWindow, writeFile }) => {
    const { link } = await startServer([writeFile("sheet.toml", pacedSheetToml), "--threads", 1]);
    const window = await openWindow(link, smallWindow);
    await window.pauseAt(12);
    const tab = await openBrowserTab(link, { viewport: { width: 900, height: 720 } });
    await tab.getButton("Annotate").waitFor();
    const toolButtons = await tab.page.locator(".toolbar [aria-keyshortcuts]").all();
    assert.equal(toolButtons.length, 7);
    for (const button of toolButtons) {
      await window.runCommand("has", await button.textContent());
      const shortcut = await button.getAttribute("aria-keyshortcuts");
      await tab.page.keyboard.press(shortcut.toLowerCase());
      await waitUntil(async () => (await button.getAttribute("aria-pressed")) === "true");
      await window.press(shortcut);
      await window.waitForText(await tab.page.locator(".tool-hint > span").textContent());
    }

    await window.dragPointer(centrePoint);
    await window.fill("Note", "<i>Early</i> breakthrough");
    await window.click("OK");
    await tab.waitForText("<i>Early</i> breakthrough");
    await window.click("People");
    await window.waitForText("<i>Early</i> breakthrough");
    await window.press("A");
    await window.fill("Radius", 1.5);
    await window.saveScreenshot("qt-tools");
    await tab.saveScreenshot("tools");
    await window.click("Remove this note");
    await tab.page.getByText("breakthrough").waitFor({ state: "hidden" });
    await window.dragPointer([0.45, 0.45], [0.55, 0.55]);
    await window.waitForText(/^Ablated at/);
  }));

test("the window stays responsive while the server is suspended, exits with 0, and saves the link", () =>
  withFixture(async ({ startServer, openWindow, startDesktop }) => {
    const server = await startServer(idleServerArguments);
    const env = await startDesktop();
    const window = await openWindow(server.link, { ...smallWindow, env });
    await window.waitForImage();
    server.child.kill("SIGSTOP");
    for (let click = 0; click < 20; click += 1) await window.dragPointer(centrePoint);
    await window.waitForText("The server is still busy");
    await window.click("Connect…");
    await window.connect(server.link);
    await window.waitForText("Connecting…");
    await window.click("Quit");
    assert.deepEqual(await window.driverProcess.exited, [0, null]);

    server.child.kill("SIGCONT");
    await (await openWindow(server.link.replace(/#.*/, ""), { ...smallWindow, env })).waitForImage();
  }));

async function startListener(onConnection) {
  const listener = createServer(onConnection).listen(0, "127.0.0.1").unref();
  await once(listener, "listening");
  return listener;
}

/** The configuration documented in docs/sharing.md. */
function formatNginxConfig(directory, port, pagePort) {
  return `daemon off; master_process off; pid ${directory}/nginx.pid; events {}
    http {
      access_log off;
      ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${directory};`).join(" ")}
      server {
        listen 127.0.0.1:${port} ssl http2;
        ssl_certificate ${directory}/certificate.pem;
        ssl_certificate_key ${directory}/key.pem;
        location /heart/ {
          proxy_pass http://127.0.0.1:${pagePort}/;
          proxy_set_header Host $http_host;
        }
        location /heart/gheart.v1.Heart/ {
          rewrite ^/heart(.*) $1 break;
          grpc_pass 127.0.0.1:${pagePort};
          client_max_body_size 0;
        }
      }
    }`;
}

test("the link works under TLS, behind nginx on a sub-path, and from a file through a tunnel", () =>
  withFixture(async ({ startServer, openWindow, startProcess, startDesktop, writeFile, directory }) => {
    const [certificate, key] = [join(directory, "certificate.pem"), join(directory, "key.pem")];
    const opensslArguments =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...opensslArguments.split(" "), "-out", certificate, "-keyout", key], {
      stdio: "ignore",
    });
    const sheetArguments = [
      writeFile("sheet.toml", pacedSheetToml),
      "--set",
      "duration_ms=20",
      "--threads",
      1,
    ];

    const tlsServer = await startServer([...sheetArguments, "--tls-cert", certificate, "--tls-key", key]);
    const window = await openWindow(tlsServer.link, smallWindow);
    await window.waitForText("If the server has a certificate of its own");
    await window.fill("Certificate", certificate);
    await window.connect(tlsServer.link);
    await window.waitForImage();
    await tlsServer.stop();

    const portReservations = await Promise.all([startListener(), startListener()]);
    const [proxyPort, pagePort] = portReservations.map((listener) => listener.address().port);
    await Promise.all(portReservations.map((listener) => once(listener.close(), "close")));
    startProcess("/usr/sbin/nginx", [
      "-e",
      "stderr",
      "-c",
      writeFile("nginx.conf", formatNginxConfig(directory, proxyPort, pagePort)),
    ]);
    const { link } = await startServer(
      [...sheetArguments, "--public-url", `https://127.0.0.1:${proxyPort}/heart/`],
      pagePort,
    );
    await window.click("Connect…");
    await window.fill("Certificate", certificate);
    await window.connect(link);
    await window.waitForImage();
    await window.waitForText(`127.0.0.1:${proxyPort} (TLS)`);

    // Like `ssh -L`, the tunnel forwards only the HTTP port, from a different port number.
    const tunnel = await startListener((clientSocket) =>
      pipeline(clientSocket, connect(pagePort, "127.0.0.1"), clientSocket, () => {}),
    );
    const file = writeFile("link.txt", `http://127.0.0.1:${tunnel.address().port}/${new URL(link).hash}\n`);
    await window.click("People");
    startProcess(getProgramPath("gheart-viewer"), [file], await startDesktop());
    await window.waitForText(/^following$/);
    assert.equal(
      spawnSync(getProgramPath("gheart-viewer"), ["http://127.0.0.1:1/"], {
        env: { XDG_CONFIG_HOME: directory },
      }).status,
      2,
    );
  }));
