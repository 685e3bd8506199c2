import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { examples, project, resultsIn, sh } from "./outside.js";
import { sandbox } from "./provider-sandbox.js";

const { folder } = sandbox();
const source = join(folder, "the source");
const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const relayNeeds = { pg: dependencies.pg, amqplib: dependencies.amqplib };

const install = (cwd, from) => sh(cwd, ["npm", "install", "--save-dev", "--prefer-offline", "--no-audit", from]);
const crashtest = (cwd, ...args) => sh(cwd, ["npx", "--no", "--", "outbox-crashtest", ...args]);

// A repository of the files as they are now, so that neither this checkout's HEAD nor its dist/ matters.
beforeAll(async () => {
  const listed = await sh(".", ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of listed.split("\0").filter(existsSync)) cpSync(file, join(source, file));
  const git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "--no-verify", "-m", "Snapshot"], ["checkout", "--detach"]]) {
    await sh(source, [...git, ...args]);
  }
});

async function expectWorks(cwd, bundled, config) {
  await crashtest(cwd, "run", ...bundled);
  const crashes = resultsIn(cwd).runs.filter(({ scenario }) => scenario.startsWith("crash-mid-batch/"));
  for (const { sinks } of crashes) expect(Object.values(sinks)).toMatchObject([{ sends: 300, distinct: 250 }]);
  const names = resultsIn(cwd).runs.map(({ scenario }) => scenario);
  await crashtest(cwd, "check", ...config, "--only", "search", "--runs", "1");
  expect(resultsIn(cwd)).toMatchObject({ subject: "orders", guarantees: { "no-loss": { state: "held" } } });
  expect(readFileSync(join(cwd, "reports/index.html"), "utf8")).toContain("<script");
  return names;
}

test.concurrent("from npm pack, in a TypeScript project", async () => {
  const packed = join(folder, "packed");
  cpSync(source, packed, { recursive: true });
  symlinkSync(resolve("node_modules"), join(packed, "node_modules"));
  const litter = ["node_modules/x/index.js", "dist/main.js", "reports/index.html", "package-lock.json"]
    .map((file) => `fixtures/examples/nestjs/${file}`)
    .concat("fixtures/third-party/debezium/target/x.jar", "dist/harness/deleted.js", "dist/fixtures/chunks/old.js");
  for (const file of litter) {
    mkdirSync(dirname(join(packed, file)), { recursive: true });
    writeFileSync(join(packed, file), "");
  }
  await sh(packed, ["npm", "pack"]);
  const tarball = join(
    packed,
    readdirSync(packed).find((name) => name.endsWith(".tgz")),
  );

  const { typescript, vitest, "@types/node": nodeTypes } = devDependencies;
  const compilerOptions = { strict: true, target: "ES2022", module: "NodeNext", noEmit: true, types: ["node"] };
  const cwd = project(join(folder, "a typescript project"), {
    ...examples,
    "package.json": { type: "module", dependencies: { ...relayNeeds, typescript, vitest, "@types/node": nodeTypes } },
    // Our declarations are checked too, which vitest's would not bear.
    "tsconfig.json": { compilerOptions, exclude: ["*.test.ts", "vitest.config.ts"] },
    "tsconfig.tests.json": { compilerOptions: { ...compilerOptions, skipLibCheck: true }, files: ["outbox.test.ts"] },
    "wrong.ts": 'import { kill } from "outbox-crashtest";\n// @ts-expect-error\nkill(1);\n',
  });
  await install(cwd, tarball);
  const installed = (file) => existsSync(join(cwd, "node_modules/outbox-crashtest", file));
  expect([...litter, "test", "harness", "dist/bench"].filter(installed)).toEqual([]);
  expect(["docs/config.md", "fixtures/examples/nestjs/src/main.ts"].filter((file) => !installed(file))).toEqual([]);
  for (const config of ["tsconfig.json", "tsconfig.tests.json"])
    await sh(cwd, ["npx", "--no", "--", "tsc", "-p", config]);
  const names = await expectWorks(cwd, ["crash-mid-batch/rabbitmq", "killed-before-mark.ts"], ["crashtest.config.ts"]);
  expect(names).toEqual(["crash-mid-batch/rabbitmq", "killed-before-mark"]);
});

test.concurrent("from a git URL, in a JavaScript project", async () => {
  const cwd = project(join(folder, "a javascript project"), { "package.json": { dependencies: relayNeeds } });
  await install(cwd, `git+${pathToFileURL(source)}`);
  expect(await expectWorks(cwd, ["crash-mid-batch"], [])).toEqual([
    "crash-mid-batch/kafka",
    "crash-mid-batch/rabbitmq",
  ]);
});
