import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { subjectOf } from "../../../harness/config/file.js";
import { pathText } from "../../../harness/config/problems.js";
import { keyPaths } from "../../../harness/config/shape.js";
import { PLACEHOLDERS } from "../../../harness/model/placeholders.js";
import { folderWith } from "./folder.js";

const page = readFileSync("docs/config.md", "utf8");
const examples = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, text]) => text);

test("the reference names every key", () => {
  // `ready` is described once for all processes.
  const keys = keyPaths().map((path) =>
    pathText(path)
      .replaceAll("[0]", "[]")
      .replace(/^.*\.ready\./, "ready."),
  );
  expect(keys).toContain("sinks[].rabbitmq.bindingKey");
  expect(keys.filter((key) => !page.includes(`\`${key}\``) && !page.includes(`\`${key}.`))).toEqual([]);
});

test("the reference names every placeholder", () => {
  const names = Object.entries(PLACEHOLDERS).flatMap(([group, names]) => names.map((name) => `\${${group}.${name}}`));
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test.each(examples("yaml"))("example %# loads, laid over the first", async (example) => {
  const folder = folderWith({ "schema.sql": "", "decode.mjs": examples("js")[0] });
  const { config } = await subjectOf({ ...parse(examples("yaml")[0]), ...parse(example) }, folder);
  expect(config.name).toBe("orders");
});
