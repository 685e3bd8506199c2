import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { kafkaSource } from "../../harness/adapters/kafka/install.js";
import { UsageError } from "../../harness/model/errors.js";
import { askedProvider, decideProvider } from "../../harness/providers/own.js";

afterEach(() => vi.unstubAllEnvs());

test("the environment names the provider, unless an option does", async () => {
  vi.stubEnv("OUTBOX_CRASHTEST_PROVIDER", "local");
  expect(await decideProvider()).toEqual({ provider: "local", why: "it was asked for" });
  expect(askedProvider("testcontainers")).toBe("testcontainers");
  vi.stubEnv("OUTBOX_CRASHTEST_PROVIDER", "");
  expect(askedProvider(undefined)).toBeUndefined();
  vi.stubEnv("OUTBOX_CRASHTEST_PROVIDER", "docker");
  await expect(decideProvider()).rejects.toThrow(UsageError);
});

test("Homebrew's keg-only Java is found, past one that is too old", async () => {
  const prefix = mkdtempSync(join(tmpdir(), "brew-"));
  onTestFinished(() => rmSync(prefix, { recursive: true }));
  const install = (formula, version) => {
    mkdirSync(join(prefix, "opt", formula, "bin"), { recursive: true });
    const script = `#!/bin/sh\necho 'openjdk version "${version}"' >&2\n`;
    writeFileSync(join(prefix, "opt", formula, "bin/java"), script, { mode: 0o755 });
  };
  for (const [name, value] of Object.entries({ PATH: prefix, JAVA_HOME: "", HOMEBREW_PREFIX: prefix })) {
    vi.stubEnv(name, value);
  }
  install("openjdk@11", "11.0.2");
  expect((await kafkaSource()).detail).toMatch(/install Java/);
  install("openjdk", "21.0.1");
  expect((await kafkaSource()).detail).not.toMatch(/install Java/);
});
