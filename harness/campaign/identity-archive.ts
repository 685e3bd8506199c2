// Two builds of one jar differ in their times and their order of entries. This reads what stays the same.
import { inflateRawSync } from "node:zlib";

export const ARCHIVE = /\.(jar|war|ear|zip|pyz|pex|whl)$/i;

/** Where build tools record when and on which machine they ran. */
export const BUILD_STAMP = /(^|[\\/])(pom|build-info|git)\.properties$/;
const MANIFEST = "META-INF/MANIFEST.MF";
const MANIFEST_STAMP = /^[\w-]*(built|build|created|date|time|lastmodified)[\w-]*:.*\r?\n( .*\r?\n)*/gim;

const MAX_DEPTH = 2;
const MAX_INFLATED_BYTES = 2 ** 28;

const END = Buffer.from("PK\x05\x06", "latin1");
const ENTRY = 0x02014b50;
const ZIP64_LOCATOR = 0x07064b50;
const [ZIP64_LOCATOR_BYTES, ZIP64_END_BYTES] = [20, 56];

interface Entry {
  name: string;
  checksum: string;
  contents(): Buffer;
}

/** Reads the central directory, which has each entry's checksum, so that next to nothing needs inflating. */
function entriesOf(zip: Buffer): Entry[] {
  const end = zip.lastIndexOf(END);
  const isZip64 = zip.readUInt32LE(end - ZIP64_LOCATOR_BYTES) === ZIP64_LOCATOR;
  const last = isZip64 ? end - ZIP64_LOCATOR_BYTES - ZIP64_END_BYTES : end;
  const first = last - zip.readUInt32LE(end + 12);
  // An executable jar starts with a script, which its offsets may not count.
  const shift = first - zip.readUInt32LE(end + 16);
  const entries: Entry[] = [];
  for (let at = first; at < last; ) {
    if (zip.readUInt32LE(at) !== ENTRY) throw new Error("not a zip entry");
    const [isStored, size] = [zip.readUInt16LE(at + 10) === 0, zip.readUInt32LE(at + 20)];
    const header = zip.readUInt32LE(at + 42) + shift;
    const nameEnd = at + 46 + zip.readUInt16LE(at + 28);
    entries.push({
      name: zip.toString("utf8", at + 46, nameEnd),
      checksum: `${zip.readUInt32LE(at + 16)} ${zip.readUInt32LE(at + 24)}`,
      contents(): Buffer {
        const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
        const data = zip.subarray(start, start + size);
        return isStored ? data : inflateRawSync(data, { maxOutputLength: MAX_INFLATED_BYTES });
      },
    });
    at = nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return entries;
}

/** The names and checksums of an archive's files, nested archives included. Nothing, if it cannot be read as a zip. */
export function archiveListing(zip: Buffer, depth = 0): string | undefined {
  const describe = ({ name, checksum, contents }: Entry): string => {
    if (name === MANIFEST) return contents().toString().replace(MANIFEST_STAMP, "");
    return (ARCHIVE.test(name) && depth < MAX_DEPTH && archiveListing(contents(), depth + 1)) || checksum;
  };
  try {
    const files = entriesOf(zip).filter(({ name }) => !name.endsWith("/") && !BUILD_STAMP.test(name));
    return (
      files
        .map((entry) => `${entry.name}\0${describe(entry)}`)
        .sort()
        .join("\n") || undefined
    );
  } catch {
    return undefined;
  }
}
