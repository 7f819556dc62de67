// Test fixture: real servers, headless Chromium, and Qt viewer windows under Xvfb.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { BrowserDriver } from "./browser-driver.js";
import { timeoutMs } from "./client-driver.js";
import { QtDriver } from "./qt-driver.js";

const gheart = process.env.GHEART ?? join(import.meta.dirname, "../../build/bin/gheart");

/** Returns the path of the executable `name` in the same build. */
export function getProgramPath(name) {
  return join(dirname(gheart), name);
}

/** Runs `body` with functions that start servers and open clients, and stops them all afterwards. */
export async function withFixture(body) {
  const directory = mkdtempSync(join(tmpdir(), "gheart-browser-"));
  const cleanups = [];
  const pageErrors = [];
  let browser;

  function writeFile(name, content) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  }

  function startProcess(command, args, env = {}) {
    const child = spawn(command, args, {
      stdio: ["pipe", "pipe", "inherit"],
      env: { ...process.env, ...env },
    });
    const exited = once(child, "exit");
    const stop = () => {
      child.kill("SIGCONT");
      child.kill();
      return exited;
    };
    cleanups.unshift(stop);
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const readLine = async () =>
      (await lines.next()).value ?? assert.fail(`${command} exited before writing a line: ${await exited}`);
    return { child, exited, stop, readLine };
  }

  async function startServer(args, port = 0) {
    const { child, stop, readLine } = startProcess(gheart, [
      "serve",
      ...args,
      "--port",
      port,
      "--grpc-port",
      0,
      "--data-dir",
      join(directory, "data"),
    ]);
    return { link: await readLine(), child, stop };
  }

  async function openBrowserTab(link, { script, ...options } = {}) {
    const chromiumPath = ["/usr/bin/chromium", "/usr/bin/chromium-browser", "/usr/bin/google-chrome"].find(
      existsSync,
    );
    browser ??= await chromium.launch({
      executablePath: process.env.CHROMIUM ?? chromiumPath,
      args: ["--disable-gpu", "--disable-3d-apis", "--disable-background-networking"],
    });
    const page = await browser.newPage({
      viewport: { width: 1180, height: 720 },
      colorScheme: "dark",
      ...options,
    });
    page.setDefaultTimeout(timeoutMs);
    page.on("pageerror", (error) => pageErrors.push(error.message));
    page.on("console", (entry) => /Content Security/.test(entry.text()) && pageErrors.push(entry.text()));
    page.on(
      "request",
      (request) => request.url().includes(new URL(link).host) || pageErrors.push(request.url()),
    );
    if (script) await page.addInitScript(script);
    await page.goto(link);
    return new BrowserDriver(page);
  }

  /** Starts an Xvfb display, and returns an environment that uses it and a private settings directory. */
  async function startDesktop() {
    const display = await startProcess(
      "Xvfb",
      "-displayfd 1 -screen 0 2800x1800x24 -nolisten tcp -noreset".split(" "),
    ).readLine();
    const configDirectory = mkdtempSync(join(directory, "home-"));
    return {
      DISPLAY: `:${display}`,
      QT_QPA_PLATFORM: "xcb",
      XDG_CONFIG_HOME: configDirectory,
      XDG_RUNTIME_DIR: configDirectory,
      LANG: "C.UTF-8",
    };
  }

  /** Starts the viewer, and types `link` into its connect dialog. */
  async function openWindow(link, { size = [1180, 760], scale = 1, env } = {}) {
    const window = new QtDriver(
      startProcess(getProgramPath("viewer_ui_driver"), [], {
        ...(env ?? (await startDesktop())),
        QT_SCALE_FACTOR: scale,
      }),
    );
    await window.sendCommand("resize", ...size);
    await window.connect(link);
    return window;
  }

  try {
    await body({
      startServer,
      openBrowserTab,
      openWindow,
      startProcess,
      startDesktop,
      writeFile,
      directory,
      getBrowser: () => browser,
    });
    assert.deepEqual(pageErrors, []);
  } finally {
    await browser?.close();
    for (const stop of cleanups) await stop();
    rmSync(directory, { recursive: true });
  }
}
