import { ClientDriver, parseNumber, waitUntil } from "./client-driver.js";

/** Drives the Qt viewer through tests/viewer/ui_driver. */
export class QtDriver extends ClientDriver {
  constructor(driverProcess) {
    super();
    this.driverProcess = driverProcess;
  }

  /** Sends one command. Returns null if the control is missing, hidden or disabled. */
  async sendCommand(...command) {
    this.driverProcess.child.stdin.write(`${JSON.stringify(command)}\n`);
    return JSON.parse(await this.driverProcess.readLine())[0];
  }

  /** Retries the command until the control is available. */
  async runCommand(...command) {
    const tryCommand = async () => {
      const result = await this.sendCommand(...command);
      return result !== null && [result];
    };
    return (await waitUntil(tryCommand, command.join(" ")))[0];
  }

  /** Clicks a button, tab, card or menu action. */
  click(name) {
    return this.runCommand("click", name);
  }

  check(name) {
    return this.click(name);
  }

  fill(name, value) {
    return this.runCommand("fill", name, value);
  }

  /** Presses `keys`, such as "Ctrl+0", with the focus on the viewport. */
  press(keys) {
    return this.runCommand("press", "Image", keys);
  }

  async connect(link) {
    await this.fill("Link", link);
    await this.click("Connect");
  }

  chooseFile(path) {
    return this.runCommand("choose", "fileNameEdit", path);
  }

  async findText(text) {
    const texts = await this.sendCommand("texts");
    return text instanceof RegExp ? texts.split("\n").find((line) => text.test(line)) : texts.includes(text);
  }

  waitForText(text) {
    return waitUntil(() => this.findText(text), text).catch(async (error) => {
      throw new Error(`${error.message}; visible text: ${await this.sendCommand("texts")}`);
    });
  }

  /** The frame buttons are enabled while an image is displayed. */
  waitForImage() {
    return this.runCommand("has", "Next frame");
  }

  readClock() {
    return this.runCommand("read", "Clock");
  }

  /** The slider counts frames, which are 1 ms apart in a served run. */
  scrubTo(timeMs) {
    return this.fill("Time", timeMs);
  }

  readTraceDescription() {
    return this.runCommand("read", "Traces");
  }

  samplePixels() {
    return this.runCommand("pixels", "Image");
  }

  /** Drags through `points`, in normalised image coordinates. A single point is a click. */
  dragPointer(...points) {
    return this.runCommand("stroke", "Image", points);
  }

  async readVoltageMv(point) {
    await this.click("Inspect");
    await this.dragPointer(point);
    return parseNumber(
      await waitUntil(async () => /Voltage: (\S+)/.exec(await this.sendCommand("read", "Image"))?.[1]),
    );
  }

  screenshot(path) {
    return this.sendCommand("snap", path);
  }
}
