import type { Problem } from "../../config/problems.js";
import { placeholdersIn } from "../../model/placeholders.js";
import { splitScript } from "./script-split.js";
import { hasNoBreakSpace, tokensOf } from "./script-tokens.js";

const path = ["stage", "sql"];

function rewrite(sql: string, problems: Problem[]): string {
  const tokens = [...tokensOf(sql)].map(({ kind, text, unclosed }) => {
    if (kind === "comment") return text.replace(/\$?\$\{/g, "$$$${");
    if (kind === "dollar" && text.startsWith("$${")) {
      problems.push({ path, near: "$${", message: "$${ writes a literal ${. Put this text in single quotes." });
      return text;
    }
    const [first] = placeholdersIn(text);
    if (!first || unclosed) return text;
    if (kind === "dollar") {
      // The body of a DO block is SQL again.
      const tag = text.slice(0, text.indexOf("$", 1) + 1);
      return tag + rewrite(text.slice(tag.length, -tag.length), problems) + tag;
    }
    const alone = /^[eE]?'(\$\{[^}]*\})'$/.exec(text)?.[1];
    if (alone) return alone;
    const name = `\${${first.name}}`;
    const message =
      `${name} is inside quotes, but it becomes a quoted literal itself. Take it out of them: ` +
      `'text-' || ${name}, or for JSON, jsonb_build_object('id', ${name}).`;
    problems.push({ path, near: text.split("\n", 1).join(""), message });
    return text;
  });
  return tokens.join("");
}

/**
 * Readies `stage.sql` for each placeholder to become a quoted literal: `'${event.id}'` loses its quotes, and one in a
 * comment is escaped, since a payload could end the comment. Lines stay where they were.
 */
export function checkStageSql(original: string): { sql: string; problems: Problem[] } {
  const problems: Problem[] = [];
  const sql = rewrite(original, problems);
  if ([...tokensOf(original)].some(hasNoBreakSpace)) {
    problems.push({ path, near: "\u00a0", message: "has a no-break space. Use plain spaces." });
  }
  for (const { head, text } of splitScript(original)) {
    if (!/^(begin|start transaction|commit|end|abort|prepare transaction|rollback(?!.* to\b))\b/.test(head)) continue;
    const near = text.split(/\s/, 1).join("");
    const message = `remove ${near}. The harness begins and ends the transaction itself, so that it can roll back or commit late.`;
    problems.push({ path, near, message });
  }
  return { sql, problems };
}
