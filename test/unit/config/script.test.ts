import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readScript } from "../../../harness/adapters/postgres/script-read.js";
import { splitScript } from "../../../harness/adapters/postgres/script-split.js";
import { folderWith } from "./folder.js";

const WHOLE = [
  "SELECT 'a;''b', \"c;\"\"d\"",
  "SELECT E'a\\';b', 'c\\'",
  "SELECT type'a\\'",
  "SELECT $$;$$, $a$ $$; $b$ $a$, a$b$c, $1",
  "SELECT /* ; /* ' */ ; */ 1 -- it's;\n + 2",
  "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)",
  "CREATE OR REPLACE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN t.end END FROM t; SELECT 2; END",
  "CREATE FUNCTION begin() RETURNS int RETURN CASE WHEN true THEN 1 END",
  "BEGIN",
  "COPY t FROM 'stdin'",
];

test("splits any series of statements at their ends, and knows their lines", () => {
  const between = fc.constantFrom(";", ";\n", " ;;\n\n", "; -- a';\n", ";/* ;\n */");
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.constantFrom(...WHOLE), between)), (parts) => {
      let script = "";
      const expected = parts.map(([text, gap]) => {
        const line = script.split("\n").length;
        script += text + gap;
        return { text, line };
      });
      expect(splitScript(script)).toMatchObject(expected);
    }),
    { seed: 1 },
  );
});

test("takes COPY's rows and psql's commands apart from the SQL", () => {
  const script = "\\restrict k'\nCOPY t (a) FROM stdin;\nit's;\n\\\\.\n\\.\nCOPY u FROM STDIN;\n\\.\nSELECT 1";
  expect(splitScript(script)).toEqual([
    { line: 1, head: "\\restrict", text: "\\restrict k'" },
    { line: 2, head: "copy t a from stdin", text: "COPY t (a) FROM stdin", data: "it's;\n\\\\.\n" },
    { line: 6, head: "copy u from stdin", text: "COPY u FROM STDIN", data: "" },
    { line: 8, head: "select", text: "SELECT 1" },
  ]);
});

test("stops where a migration's way back begins", () => {
  const script = "-- migrate:up\nCREATE TABLE t ();\n-- migrate:down\nDROP TABLE t;";
  expect(splitScript(script).map(({ text }) => text)).toEqual(["CREATE TABLE t ()"]);
});

const read = (content) => readScript(join(folderWith({ "s.sql": content }), "s.sql"));

test("reads UTF-16 with CRLF, and other bytes in a comment, as the clean file", async () => {
  const clean = "-- café\nCOPY t FROM stdin;\na\n\\.\nSELECT 1;\n";
  const expected = await read(clean);
  expect(expected.statements).toHaveLength(2);
  expect(await read(Buffer.from(`\ufeff${clean.replaceAll("\n", "\r\n")}`, "utf16le"))).toEqual(expected);
  expect(await read(Buffer.from(clean, "latin1"))).toEqual(expected);
});

test.each([
  ["SELECT 1;\nCREATE DATABASE shop;", /s.sql:2: .*without --create/],
  ["\\c shop", /s.sql:1: .*without --create/],
  ["\n\\i other.sql", /s.sql:2: .*List that file in setup.sql/],
  ["SELECT 1\n\\gexec", /s.sql:2: \\gexec is a psql command/],
  ["CREATE TABLE t (\n\u00a0\u00a0id int)", /s.sql:1: .*no-break space/],
  ["PGDMP\x01\x0e\0", /pg_restore/],
  [Buffer.from("SELECT 'café'", "latin1"), /s.sql:1: .*not UTF-8/],
  [Buffer.from("SET client_encoding = 'LATIN1';\nCOPY t FROM stdin;\né\n\\.", "latin1"), /s.sql:2: .*--encoding=UTF8/],
])("refuses %j", async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});
