import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf, UsageError } from "../model/errors.js";
import { LIMITS } from "../model/limits.js";

const REASONS: Record<string, string> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EISDIR: "this is a folder, not a file",
  EACCES: "no permission to read it",
};

/** The text of a user's file, in UTF-8 or with a byte-order mark, with `\n` line ends. Failures are `UsageError`s. */
export async function readTextFile(path: string): Promise<string> {
  // A pipe or device has no size to ask for, so reading stops one byte past the limit.
  const bytes = await buffer(createReadStream(path, { end: LIMITS.fileBytes })).catch((cause) => {
    throw new UsageError(`${path}: ${REASONS[cause.code] ?? messageOf(cause)}`, { cause });
  });
  if (bytes.length > LIMITS.fileBytes) {
    throw new UsageError(`${path}: the file is larger than the limit of ${LIMITS.fileBytes / 2 ** 20} MiB`);
  }
  return legacyHookDecode(bytes, "utf-8").replace(/\r\n?/g, "\n");
}
