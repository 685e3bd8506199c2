// The reports of runs on the real services.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { folder, page, sees, visible, visit } from "./page.js";

const LONG_MS = 400_000;
const cli = (...args) => spawnSync(process.execPath, ["dist/harness/cli/main.js", ...args], { encoding: "utf8" });

describe("the scenarios", () => {
  const out = join(folder, "scenarios");
  const show = (run) => visit(join(out, "index.html"), `#run=${run}`);
  const rows = async () => (await visible(".diagram ol .row").allInnerTexts()).join("\n").replace(/\s+/g, " ");

  beforeAll(() => {
    const names = ["network-faults/kafka", "save-then-publish/kill", "two-phase/kill", "retention/by-age"];
    const { status, stdout } = cli(
      "run",
      ...names,
      "kafka-down/best-effort",
      "three-relays-reorder/kafka",
      "latency/typescript",
      "--out",
      out,
    );
    expect(status, stdout).toBe(0);
  }, LONG_MS);

  test("a step shows its whole query", async () => {
    await show("network-faults/kafka");
    await page.locator(".trace").waitFor();
    await page.locator("button.send").first().click();
    await page
      .getByRole("button", { name: /: claim/ })
      .first()
      .click();
    await sees(".selected-row pre", /FOR UPDATE SKIP LOCKED.*ORDER BY turn, head_id, id\n-- \$1 = /s);
    expect(await page.locator(".selected-row > pre").first().innerText()).not.toContain("…");
  });

  test("an application's commit comes before its unsent publish and the kill", async () => {
    await show("save-then-publish/kill");
    await sees(".trail", /agg-1 v3.*and committed.*publish to RabbitMQ, never sent.*kill app/s);
    await sees(".plots figcaption", /Commit to ack highest (?!0 ms)/);
  });

  test("an unsent COMMIT PREPARED is above the kill, and the doubt below it", async () => {
    await show("two-phase/kill");
    await sees(".row", "in doubt");
    expect(await rows()).toMatch(/^1 .*COMMIT PREPARED \S* → never sent FAULT kill app in doubt: agg-1 v1/);
    expect(await rows()).not.toContain("idle polls");
  });

  test.each([
    ["retention/by-age", /take down a's link to RabbitMQ.*DELETE on outbox_events, of agg-1 v2/s, "DELETE"],
    ["kafka-down/best-effort", /take down a's link to Kafka.*UPDATE outbox_events/s, "UPDATE"],
  ])("the trail in %s has the outage and the change, and the claim is not guilty", async (run, trail, guilty) => {
    await show(run);
    await sees(".trail", trail);
    expect(await visible(".row.guilty").allInnerTexts()).toEqual([expect.stringContaining(guilty)]);
  });

  test("a late send says what overtook it, under its own guilty step", async () => {
    await show("three-relays-reorder/kafka");
    const late = page.locator("button.late").last();
    const [label, aggregate] = /(agg-\d+) v\d+/.exec(await late.getAttribute("aria-label"));
    await late.click();
    await sees(".trail", new RegExp(`Following ${label}.*overtaken by ${aggregate} v\\d+, from relay [abc]`, "s"));
    await sees(".row.selected.guilty", `publish ${label}`);
  });

  test("the tile and the plot give one maximum", async () => {
    await show("latency/typescript");
    const longest = await visible(".figures li").filter({ hasText: "longest" }).locator("strong").innerText();
    await sees(".plots figcaption", `Commit to ack highest ${longest} ms`);
  });
});

test("a finding's copied command reproduces it", {
  timeout: LONG_MS,
}, async () => {
  const out = join(folder, "a check");
  const config = "fixtures/broken/01-marks-early/crashtest.yaml";
  expect(cli("check", config, "--bail", "--out", out).status).toBe(1);
  await visit(join(out, "index.html"), "", { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByRole("button", { name: "Copy" }).first().click();
  await sees("button", "Copied");
  const copied = await page.evaluate("navigator.clipboard.readText()");
  const { status, stdout } = spawnSync("sh", ["-c", `${copied} --out "$0"`, join(folder, "again")], {
    encoding: "utf8",
  });
  expect([status, stdout]).toEqual([1, expect.stringContaining("The saved violation came back")]);
});
