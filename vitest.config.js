import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      // Apart from the rest, since it needs Chromium on PATH.
      { test: { name: "browser", include: ["test/browser/*.test.ts"], testTimeout: 60_000, hookTimeout: 60_000 } },
      // And these need root.
      { test: { name: "machine", include: ["test/hardships/*.test.ts"], testTimeout: 600_000 } },
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 30_000 } },
      {
        test: {
          name: "services",
          include: ["test/services/**/*.test.ts"],
          // Each file starts real servers, and the first may have to download them.
          fileParallelism: false,
          testTimeout: 600_000,
          hookTimeout: 600_000,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
