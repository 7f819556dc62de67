import assert from "node:assert/strict";
import { test } from "node:test";
import { waitUntil } from "./client-driver.js";
import { withFixture } from "./fixture.js";
import { pacedSheetToml } from "./samples.js";

const centrePoint = [0.52, 0.58];

test("the default session supports camera control, transfer function edits and stimulation", () =>
  withFixture(async ({ startServer, openBrowserTab }) => {
    const { link } = await startServer(["--set", "anatomy.spacing_mm=1.5"]);
    const tab = await openBrowserTab(link);
    const { page } = tab;
    await tab.getButton("Stimulate").waitFor();
    assert.doesNotMatch(page.url(), /token/);
    await tab.expectImageChange(() => {});
    await page.getByRole("img", { name: "12-lead ECG" }).waitFor();

    await tab.pauseBetweenBeats();
    await tab.expectImageChange(() => tab.dragPointer([0.4, 0.5], [0.5, 0.5]));
    await tab.expectImageChange(async () => {
      await page.getByLabel("kappa_s").fill("1");
      await page.getByLabel("kappa_t").fill("2");
    });
    await tab.expectImageChange(() => tab.getButton("Surface").click());
    await tab.expectImageChange(() => page.mouse.move(500, 300).then(() => page.mouse.wheel(0, -200)));

    await tab.dragPointer(centrePoint);
    const stimulatedMs = Math.round(await tab.waitForEventTimeMs("Stimulated"));
    assert.ok((await tab.readVoltageMv(centrePoint)) < -75);
    await tab.playTo(stimulatedMs + 10);
    assert.ok((await tab.readVoltageMv(centrePoint)) > -20);
    await tab.saveScreenshot("heart");
    await tab.assertAccessible();

    await page.getByRole("tab", { name: "Channels" }).click();
    await page.locator(".transfer .counts").first().waitFor();
    await tab.getButton("Anatomy").click();
    await tab.expectImageChange(async () => {
      const knots = page.locator(".transfer").first().getByRole("slider");
      for (const knot of await knots.all()) await knot.dragTo(page.locator(".transfer .axis").first());
    });
    await page.emulateMedia({ colorScheme: "light" });
    await tab.saveScreenshot("channels");
    await tab.assertAccessible();
  }));

test("guests follow the presenter, are limited by their role, and reconnect after a restart", () =>
  withFixture(async ({ startServer, openBrowserTab, writeFile }) => {
    const serverArguments = [
      writeFile("sheet.toml", pacedSheetToml),
      "--token-file",
      writeFile("token", "token-from-a-file"),
    ];
    const server = await startServer(serverArguments);
    const viewport = { width: 760, height: 480 };
    const owner = await openBrowserTab(`${server.link}#token=token-from-a-file`, { viewport });
    await owner.getButton("Stimulate").waitFor();
    await owner.getButton("Pause").click();
    await owner.getButton("Share").click();
    await owner.page.getByLabel("Your name").fill("<i>Ada</i>");
    const openInvitedTab = async (permission) =>
      openBrowserTab(await owner.createShareLink(permission), { viewport });
    const viewOnlyGuest = await openInvitedTab("To view");
    const controlGuest = await openInvitedTab("To view and control");
    await viewOnlyGuest.waitForText("Following <i>Ada</i>");
    await viewOnlyGuest.getButton("Inspect").waitFor();
    assert.equal(await viewOnlyGuest.getButton("Stimulate").count(), 0);

    await controlGuest.getButton("Stimulate").waitFor();
    await controlGuest.dragPointer(centrePoint);
    await controlGuest.waitForText("has control of the simulation");
    await owner.getButton("Give control").click();
    await controlGuest.waitForText("You have control");
    await controlGuest.dragPointer(centrePoint);
    await controlGuest.waitForText(/^Stimulated at/);
    await owner.saveScreenshot("people");
    await owner.assertAccessible();
    await owner.getButton("Close").click();
    await viewOnlyGuest.expectImageChange(() => owner.dragPointer([0.4, 0.4], [0.6, 0.4]));
    await viewOnlyGuest.saveScreenshot("following");

    const rotatedPixels = await owner.samplePixels();
    await server.stop();
    await owner.waitForText("The connection is lost");
    await startServer(serverArguments, new URL(server.link).port);
    await owner.getButton("3 here").waitFor();
    await viewOnlyGuest.waitForText("Following <i>Ada</i>");
    await owner.page.getByText("The connection is lost").waitFor({ state: "hidden" });
    await viewOnlyGuest.expectImageChange(() => owner.getButton("Reset the camera").click());
    await waitUntil(async () => (await owner.computeImageDifference(rotatedPixels)) > 1);

    await owner.getButton("3 here").click();
    await owner.getButton("Revoke").last().click();
    await viewOnlyGuest.waitForText("This link is not valid");
  }));
