import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseReplay } from "../../harness/model/replay.js";
import { packagePath } from "../../harness/system/package.js";

test("the replay files that earlier runs saved open whole", () => {
  const files = ["debezium", "jaiminho", "modulith"].flatMap((library) => {
    const folder = packagePath("fixtures/third-party", library, "findings");
    return readdirSync(folder).map((name) => `${folder}/${name}`);
  });
  expect(files.length).toBeGreaterThan(0);
  for (const file of files) {
    const text = readFileSync(file, "utf8");
    expect(parseReplay(text, file)).toEqual(JSON.parse(text));
  }
});
