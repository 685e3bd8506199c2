import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { updateFolder } from "../../.ci/update-folder.mjs";

test("a build replaces what changed, removes what is stale, and touches nothing else", () => {
  const folder = mkdtempSync(join(tmpdir(), "dist-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const files = (texts) =>
    Object.entries(texts).map(([name, text]) => ({ path: join(folder, name), contents: Buffer.from(text) }));
  const stat = (name) => statSync(join(folder, name));
  updateFolder(folder, files({ "a/same": "#!/bin/sh", "a/changed": "1", "a/stale": "", "kept/old": "" }), []);
  const [same, changed] = [stat("a/same"), stat("a/changed")];

  updateFolder(folder, files({ "a/same": "#!/bin/sh", "a/changed": "2" }), ["kept"]);
  expect(stat("a/same")).toMatchObject({ ino: same.ino, mtimeMs: same.mtimeMs });
  expect(same.mode & 0o100).toBe(0o100);
  // A new file took its place, so a reader has one version or the other.
  expect(stat("a/changed").ino).not.toBe(changed.ino);
  expect(readFileSync(join(folder, "a/changed"), "utf8")).toBe("2");
  expect([readdirSync(join(folder, "a")), readdirSync(join(folder, "kept"))]).toEqual([["changed", "same"], ["old"]]);
});
