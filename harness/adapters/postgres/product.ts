import type { DatabaseProduct } from "../product.js";
import { postgresAdvice } from "./advice.js";

export const postgres = {
  title: "Postgres",
  role: "database",
  advice: postgresAdvice,
  placeholders: ["url", "jdbcUrl", "host", "port", "user", "password", "database"],
  dumpCommand: "pg_dump --schema-only",
  draftEnv: {
    plain: { DATABASE_URL: "${postgres.url}" },
    spring: {
      SPRING_DATASOURCE_URL: "${postgres.jdbcUrl}",
      SPRING_DATASOURCE_USERNAME: "${postgres.user}",
      SPRING_DATASOURCE_PASSWORD: "${postgres.password}",
    },
  },
} satisfies DatabaseProduct;
