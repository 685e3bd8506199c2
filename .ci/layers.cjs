// The files under adapters/ that pure code may import, and that are held to its rules.
const pureAdapters = "(products?|advice)\\.ts|[^/]+/(product|advice)\\.ts";

// Imports in harness/ go only downward through these rows.
const rows = [
  "cli/|index\\.ts|vitest\\.ts",
  "explore/|campaign/",
  "engine/|faults/",
  `checkers/|report/|gate/|config/|launch/|providers/|adapters/(?!${pureAdapters})`,
  "model/|system/",
];
const inRows = (some) => `^harness/(${some.join("|")})`;

module.exports = {
  forbidden: [
    ...rows.slice(1).map((row, index) => ({
      name: `row-${index + 2}-imports-upward`,
      severity: "error",
      from: { path: inRows([row]) },
      to: { path: inRows(rows.slice(0, index + 1)) },
    })),
    {
      name: "pure-code-touches-the-world",
      severity: "error",
      from: { path: ["^harness/(checkers|report|model)/", `^harness/adapters/(${pureAdapters})`] },
      to: {
        path: `^harness/(gate|config|launch|providers|system)/|^harness/adapters/(?!${pureAdapters})|^(node:)?(fs|net|child_process)`,
      },
    },
    {
      name: "harness-knows-a-fixture",
      severity: "error",
      from: { path: "^harness/" },
      to: { path: "^(fixtures|scenarios)/" },
    },
    {
      name: "scenario-goes-round-the-public-api",
      severity: "error",
      from: { path: "^scenarios/" },
      to: { path: "^harness/", pathNot: "^harness/index\\.ts$" },
    },
    { name: "fixture-knows-the-harness", severity: "error", from: { path: "^fixtures/" }, to: { path: "^harness/" } },
    {
      name: "cycle",
      severity: "error",
      from: {},
      to: { circular: true },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    exclude: "^fixtures/(examples|third-party)",
    tsPreCompilationDeps: true,
  },
};
