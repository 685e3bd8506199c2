import { readFileSync } from "node:fs";
import fc from "fast-check";
import { loadModule, scanSync } from "libpg-query";
import { expect, test } from "vitest";
import { normalise } from "../../../harness/adapters/postgres/statement.js";

test.each([
  [`SELECT "it's", 'a' FROM t WHERE "b--c" = 'd'`, `SELECT "it's", ? FROM t WHERE "b--c" = ?`],
  ["UPDATE t SET a = E'x\\'y' WHERE b = 'z\\'", "UPDATE t SET a = E? WHERE b = ?"],
  ["INSERT INTO t VALUES ($$it's$$, $j${ $$ }$j$) RETURNING a$b$", "INSERT INTO t VALUES (?) RETURNING a$b$"],
  ["SELECT /* a /* b */ it's */ c", "SELECT c"],
  ["DO $x$ BEGIN PERFORM f('a', $$b$$); END $x$; SELECT $$c$$", "DO $x$ BEGIN PERFORM f(?); END $x$; SELECT ?"],
  ["START_REPLICATION SLOT \"r\" LOGICAL 0/16B3748 (a '1')", 'START_REPLICATION SLOT "r" LOGICAL ? (a ?)'],
  ["SELECT 'never closed", "SELECT ?"],
])("%s is named %s", (sql, name) => {
  expect(normalise(sql)).toBe(name);
});

test("the statements of real relays keep the names that replay files of format 1 give them", () => {
  const names = JSON.parse(readFileSync(new URL("../../data/streams/statements.json", import.meta.url), "utf8"));
  expect(Object.fromEntries(Object.keys(names).map((sql) => [sql, normalise(sql)]))).toEqual(names);
});

test("strings and comments end where Postgres's own scanner ends them", async () => {
  await loadModule();
  const parts = fc.constantFrom("'", "'", '"', " E'", "\\", " $$", " $q$", "/*", "*/", "--", "\nz", " ", "a", "é");
  const text = fc.array(parts, { maxLength: 14 }).map((all) => `SELECT ${all.join("")}`);
  const letters = (sql: string) => sql.replace(/[^azé]/g, "");
  const scanned = (sql: string) => {
    try {
      return scanSync(sql).tokens;
    } catch {
      return fc.pre(false);
    }
  };
  const property = fc.property(text, (sql) => {
    const kept = scanned(sql).filter(({ tokenName }) => !/SCONST|COMMENT/.test(tokenName));
    expect(letters(normalise(sql))).toBe(letters(kept.map((token) => token.text).join("")));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
