// Compiles the project into dist/. Types are checked separately, by `npm run typecheck`.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const sources = (folder) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true })
        .filter((file) => file.endsWith(".ts") && !file.endsWith(".d.ts"))
        .map((file) => join(folder, file))
    : [];

const common = { outdir: "dist", outbase: ".", platform: "node", format: "esm", target: "node20", logLevel: "warning" };

const page = join("harness", "report", "page");

// The page borrows a few words from the model, but has no use for its schemas, and zod breaks the page's CSP.
const dropUnusedModel = {
  name: "drop-unused-model",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/plan\.js$/ }, () => ({
      path: resolve("harness/model/plan.ts"),
      sideEffects: false,
    })),
};

await Promise.all([
  build({
    ...common,
    entryPoints: ["harness", "scenarios", "bench"].flatMap(sources).filter((file) => !file.startsWith(page)),
  }),
  // The script and style sheet that every index.html carries inside it.
  build({
    entryPoints: [join(page, "main.tsx")],
    outdir: "dist/page",
    bundle: true,
    minify: true,
    target: "es2022",
    plugins: [dropUnusedModel],
    banner: { js: "/* Includes Preact: MIT License, copyright Jason Miller. */" },
    logLevel: "warning",
  }),
  // A check starts its relay hundreds of times, and a bundle loads in a fraction of the time.
  build({
    ...common,
    entryPoints: sources("fixtures").filter((file) => !/^fixtures.(lib|examples|third-party)\b/.test(file)),
    bundle: true,
    splitting: true,
    chunkNames: "fixtures/chunks/[name]-[hash]",
    external: ["pg-native"],
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  }),
]);
