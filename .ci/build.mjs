// Compiles the project into dist/. Types are checked separately, by `npm run typecheck`.
// With --package, as on `npm install` and `npm pack`, it also writes the type declarations, which is slower.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { updateFolder } from "./update-folder.mjs";

const forPackage = process.argv.includes("--package");

/** Folders that are passed over are not walked either: an example has a node_modules of its own. */
const sources = (folder, passOver = []) =>
  existsSync(folder)
    ? readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) return passOver.includes(path) ? [] : sources(path, passOver);
        return path.endsWith(".ts") && !path.endsWith(".d.ts") ? [path] : [];
      })
    : [];

const compile = async (options) => (await build({ ...options, write: false, logLevel: "warning" })).outputFiles;

const common = { outdir: "dist", outbase: ".", platform: "node", format: "esm", target: "node20" };

const page = "harness/report/page";

// The page borrows a few words from the model, but has no use for its schemas, and zod breaks the page's CSP.
const dropUnusedModel = {
  name: "drop-unused-model",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/plan\.js$/ }, () => ({
      path: resolve("harness/model/plan.ts"),
      sideEffects: false,
    })),
};

async function declarations() {
  const { default: ts } = await import("typescript");
  const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
  const program = ts.createProgram(["harness/index.ts", "harness/vitest.ts"], {
    ...ts.convertCompilerOptionsFromJson(config.compilerOptions, ".").options,
    declaration: true,
    emitDeclarationOnly: true,
    noCheck: true,
    rootDir: "harness",
    outDir: "dist/types",
  });
  const files = [];
  const { diagnostics } = program.emit(undefined, (path, text) => files.push({ path, contents: Buffer.from(text) }));
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost({})));
  return files;
}

const outputs = await Promise.all([
  compile({ ...common, entryPoints: ["harness", "scenarios", "bench"].flatMap((folder) => sources(folder, [page])) }),
  // The script and style sheet that every index.html carries inside it.
  compile({
    entryPoints: [join(page, "main.tsx")],
    outdir: "dist/page",
    bundle: true,
    minify: true,
    target: "es2022",
    plugins: [dropUnusedModel],
    banner: { js: "/* Includes Preact: MIT License, copyright Jason Miller. */" },
  }),
  // A check starts its relay hundreds of times, and a bundle loads in a fraction of the time.
  compile({
    ...common,
    entryPoints: sources("fixtures", ["fixtures/lib", "fixtures/examples", "fixtures/third-party"]),
    bundle: true,
    splitting: true,
    chunkNames: "fixtures/chunks/[name]-[hash]",
    external: ["pg-native"],
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  }),
  forPackage ? declarations() : [],
]);

// A chunk is in place before the fixture that imports it, and an old one stays for a fixture that is still running.
const isChunk = ({ path }) => Number(path.startsWith(resolve("dist/fixtures/chunks")));
const files = outputs.flat().sort((a, b) => isChunk(b) - isChunk(a));
updateFolder("dist", files, forPackage ? [] : ["fixtures/chunks", "types"]);
