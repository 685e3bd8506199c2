import { serverOf } from "../../providers/cluster.js";
import type { Recipe } from "../../providers/recipe.js";
import type { Credentials } from "../../providers/server.js";
import type { DatabaseAdapter } from "../adapter.js";
import { postgresContainers } from "./container.js";
import { PostgresHost } from "./host.js";
import { readSchema } from "./init-schema.js";
import { draftStage, exampleStage } from "./init-stage.js";
import { postgresSource } from "./install.js";
import { localPostgres } from "./local.js";
import { postgres } from "./product.js";
import { checkStageSql } from "./stage-sql.js";

export const postgresRecipe: Recipe<{ credentials: Credentials }> = {
  name: "postgres",
  title: postgres.title,
  image: { repository: "postgres", tag: "17" },
  source: postgresSource,
  local: localPostgres,
  containers: postgresContainers,
  warm: 2,
};

export const postgresAdapter: DatabaseAdapter<PostgresHost> = {
  recipes: [postgresRecipe],
  start: async (provider, choice) => new PostgresHost(serverOf(await provider.start(postgresRecipe, choice))),
  checkStageSql,
  draftStage: async (files, variables) =>
    files.length > 0
      ? draftStage(await readSchema(files, variables))
      : exampleStage("stage.sql is only an example. With --schema FILE, init drafts it from your tables."),
};
