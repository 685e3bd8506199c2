import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ServiceError } from "../model/errors.js";
import { cached } from "./cache.js";
import { fetching, findProgram, type Progress } from "./programs.js";

const COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";

/** The name of the cache entry. It changes with the coordinates, so that a changed list is fetched anew. */
export function mavenEntry(name: string, coordinates: string[]): string {
  return `${name}-${createHash("sha256").update(coordinates.join()).digest("hex").slice(0, 8)}`;
}

async function pom(coordinates: string[]): Promise<string> {
  const { create } = await import("xmlbuilder2");
  const dependency = coordinates.map((coordinate) => {
    const [groupId, artifactId, version] = coordinate.split(":");
    return { groupId, artifactId, version };
  });
  const project = { modelVersion: "4.0.0", groupId: "local", artifactId: "jars", version: "1" };
  return create({ project: { ...project, dependencies: { dependency } } }).end();
}

/** A cached folder with the jars of `group:artifact:version` coordinates and of all that they need to run. */
export async function mavenJars(
  name: string,
  coordinates: string[],
  progress: Progress,
  signal?: AbortSignal,
): Promise<string> {
  const malformed = coordinates.find((coordinate) => !/^[\w.-]+:[\w.-]+:[\w.-]+$/.test(coordinate));
  if (malformed) throw new ServiceError(`${JSON.stringify(malformed)} is not a Maven group:artifact:version`);
  const fill = async (folder: string): Promise<void> => {
    const mvn = findProgram("mvn");
    if (!mvn) throw new ServiceError(`getting ${name} needs Maven: apt install maven, or brew install maven`);
    await fetching(`${name} with Maven`, { progress, signal }, async (run, scratch) => {
      await writeFile(join(scratch, "pom.xml"), await pom(coordinates));
      // The script splits MAVEN_OPTS at spaces, so the temporary folder is named as the working directory.
      const jvm = `-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.io.tmpdir=. ${process.env.MAVEN_OPTS ?? ""}`;
      const flags = ["--batch-mode", "--quiet", "--strict-checksums", "--update-snapshots"];
      await run([mvn, ...flags, COPY, "-DincludeScope=runtime", `-DoutputDirectory=${folder}`], { MAVEN_OPTS: jvm });
    });
  };
  return cached(mavenEntry(name, coordinates), fill, signal);
}
