// Compiles the project into dist/. Types are checked separately, by `npm run typecheck`.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const sources = (folder) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true })
        .filter((file) => file.endsWith(".ts") && !file.endsWith(".d.ts"))
        .map((file) => join(folder, file))
    : [];

const common = { outdir: "dist", outbase: ".", platform: "node", format: "esm", target: "node20", logLevel: "warning" };

await Promise.all([
  build({ ...common, entryPoints: ["harness", "scenarios", "bench"].flatMap(sources) }),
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
