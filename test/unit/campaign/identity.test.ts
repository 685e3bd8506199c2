import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { subjectDigest } from "../../../harness/campaign/identity.js";
import { loadConfig } from "../../../harness/config/file.js";
import { packagePath } from "../../../harness/system/package.js";
import { folderWith } from "../config/folder.js";

const configWith = (relay, setup = {}) =>
  JSON.stringify({
    name: "orders",
    setup: { sql: ["../../schemas/outbox.sql"], command: ["migrate", "up"], ...setup },
    stage: { sql: "INSERT INTO outbox VALUES (${event.id})" },
    relay,
    sinks: [{ kafka: { topic: "orders" }, decode: "decode.mjs" }],
  });

const CONFIG = "app/test/crashtest.json";
const FILES = {
  [CONFIG]: configWith({ command: ["node", "../dist/relay/main.js", "--log=relay.log"] }),
  "app/.gitignore": "dist\n",
  "app/package.json": "{}",
  "app/reports/.gitkeep": "",
  "app/src/main.ts": "1",
  "app/migrations/001.sql": "1",
  "app/test/decode.mjs": 'import { unpack } from "../dist/unpack.mjs"; export default ({ body }) => unpack(body);',
  "app/dist/unpack.mjs": "export const unpack = String;",
  "app/dist/relay/main.js": 'require("../chunks/publish"); require("../../../shared/mark.js");',
  "app/dist/relay/plugins/loaded-by-name.js": "1",
  "app/dist/chunks/publish.js": 'require("./routes.json");',
  "app/dist/chunks/routes.json": "{}",
  "shared/mark.js": "1",
  "schemas/outbox.sql": "CREATE TABLE outbox (id uuid);",
};

function write(top, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(top, name)), { recursive: true });
    writeFileSync(join(top, name), contents);
  }
}

const git = (cwd, ...args) => execFileSync("git", args, { cwd, stdio: "pipe" });
const digest = async (top, leaveOut = []) =>
  subjectDigest(
    await loadConfig(join(top, CONFIG)),
    leaveOut.map((name) => join(top, name)),
  );

describe.each([
  ["in a repository", true],
  ["with no repository", false],
])("%s", (_, inGit) => {
  function project(files = {}) {
    const top = folderWith({ ...FILES, ...files });
    if (inGit) for (const args of [["init"], ["add", "."]]) git(join(top, "app"), ...args);
    return top;
  }

  test("two copies agree, whatever output, logs and caches lie about", async () => {
    const [one, other] = [project(), project()];
    const output = (folder) =>
      Object.fromEntries(
        ["results.json", "written.json", "junit.xml", "index.html", "summary.md", "replays/a.json"].map((name) => [
          `${folder}/${name}`,
          folder,
        ]),
      );
    write(one, { ...output("app/reports"), "app/test/relay.log": "1", "app/node_modules/.cache/a.js": "1" });
    write(other, { ...output("app/test/shard-1"), ...output("app/downloads/2"), "app/out/a.js": "1" });
    expect(await digest(other, ["app/out"])).toBe(await digest(one, ["app/reports"]));
  });

  test("a copy that is reached through a link agrees", async () => {
    const [top, link] = [project(), join(folderWith({}), "link")];
    symlinkSync(top, link);
    expect(await digest(link)).toBe(await digest(top));
  });

  test.each([
    ...Object.keys(FILES).filter((name) => !/\/\.git/.test(name)),
    "app/src/new.ts",
    "app/migrations/002.xml",
  ])("a change to %s shows", async (name) => {
    const top = project();
    const before = await digest(top);
    write(top, { [name]: `${FILES[name] ?? ""}\n` });
    expect(await digest(top)).not.toBe(before);
  });

  test("another checkout and a deleted file show", async () => {
    const [top, other] = [project(), project({ "app/src/main.ts": "2" })];
    const digests = [await digest(top), await digest(other)];
    rmSync(join(top, "app/migrations/001.sql"));
    expect(new Set([...digests, await digest(top)]).size).toBe(3);
  });

  test("an output folder that holds the project leaves nothing out", async () => {
    const top = project();
    expect(await digest(top, ["app"])).toBe(await digest(top));
  });

  test("the folder's path in compiled output does not count", async () => {
    const built = (top) => {
      write(top, { "app/dist/relay/main.js": `const dirname = "${top}/app/src";` });
      return digest(top);
    };
    expect(await built(project())).toBe(await built(project()));
  });

  test.each([
    ["a binary outside the project", ["../../bin/relay"], "bin/relay", {}],
    ["a compiled binary", ["${config.dir}/../dist/relay-1.2"], "app/dist/relay-1.2", {}],
    ["a class path", ["java", "-cp", "../dist/classes:../../lib/*", "Main"], "app/dist/classes/a/Main.class", {}],
    ["a class path's wildcard", ["java", "-cp", "../dist/classes:../../lib/*", "Main"], "lib/client.jar", {}],
    ["a shell's command", ["sh", "-c", "exec ../../bin/relay --fast"], "bin/relay", {}],
    ["a start script", ["sh", "start.sh"], "app/dist/a.jar", { "app/test/start.sh": "java -jar ../dist/a.jar" }],
    ["a Python module", ["python3", "../../py/relay.py"], "py/lib/mark.py", { "py/relay.py": "import lib.mark" }],
    [
      "an npm script",
      ["npm", "start"],
      "app/dist/a.js",
      { "app/test/package.json": '{ "scripts": { "start": "node ../dist/a.js" } }' },
    ],
  ])("code behind %s counts", async (_, command, name, files) => {
    const top = project({ ...files, [CONFIG]: configWith({ command }), [name]: "\0one" });
    chmodSync(join(top, name), 0o755);
    const before = await digest(top);
    write(top, { [name]: "\0two" });
    expect(await digest(top)).not.toBe(before);
  });

  test.each([
    ["that holds its folder's path", {}, (top) => `\0${top}/app/src/main.go`],
    ["that setup.build makes", { build: ["make"] }, (top) => `\0built at ${top.slice(-6)}`],
  ])("a binary %s counts by its sources", async (_, setup, binary) => {
    const built = (source) => {
      const top = project({ [CONFIG]: configWith({ command: ["../dist/bin"] }, setup), "app/src/main.go": source });
      write(top, { "app/dist/bin": binary(top) });
      return digest(top);
    };
    expect(await built("1")).toBe(await built("1"));
    expect(await built("1")).not.toBe(await built("2"));
  });

  test("a jar counts by its contents, not by when it was built", async () => {
    const top = project({ [CONFIG]: configWith({ command: ["java", "-jar", "../../relay.jar"] }) });
    const built = (name) => {
      write(top, { "relay.jar": readFileSync(packagePath("test/data/jars", `${name}.zip`)) });
      return digest(top);
    };
    const first = await built("first");
    expect(await built("rebuilt")).toBe(first);
    for (const name of ["other-class", "other-library", "other-main"]) expect(await built(name), name).not.toBe(first);
  });
});

test("an image and a hook count, even where no file shows them", async () => {
  const subject = await loadConfig(join(folderWith(FILES), CONFIG));
  const { relay, sinks } = subject.config;
  const changes = [
    { relay: { ...relay, image: "relay:1" } },
    { relay: { ...relay, image: "relay:2" } },
    { sinks: [{ ...sinks[0], decode: () => "1" }] },
    { sinks: [{ ...sinks[0], decode: () => "2" }] },
  ];
  const digests = changes.map((change) => subjectDigest({ ...subject, config: { ...subject.config, ...change } }));
  expect(new Set(await Promise.all(digests)).size).toBe(4);
});
