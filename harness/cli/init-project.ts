import { join } from "node:path";
import { BROKERS, type Broker, PRODUCTS } from "../adapters/products.js";
import { readTextFile } from "../system/text-file.js";

export interface Project {
  command: string[];
  /** Where the command came from, or that it is only an example. */
  note: string;
  /** A command that seems to run the migrations. */
  migrate: string[] | undefined;
  build: string[] | undefined;
  isSpring: boolean;
  broker: Broker | undefined;
}

const MANIFESTS = ["package.json", "go.mod", "pom.xml", "manage.py", "requirements.txt", "pyproject.toml"] as const;
type Manifests = Partial<Record<(typeof MANIFESTS)[number], string>>;

const RELAY_SCRIPTS = [/relay|outbox/, /worker/, /^start:prod$/, /^start$/];
/** Only those that apply migrations, and not their neighbours that generate or revert one. */
const MIGRATION_SCRIPTS = [
  /^((db|typeorm|prisma)[:-])?migrat(e|ions?)[:-](run|up|deploy|latest)$/,
  /^(db[:-])?migrate$/,
];

/** The command of the likeliest script. */
function npmScript(likely: RegExp[], manifest = "{}"): string[] | undefined {
  try {
    const { scripts = {} } = JSON.parse(manifest);
    const names = Object.keys(scripts).filter((name) => !/(?<!la)test|dev|build.|.build/.test(name));
    const [name] = likely.flatMap((pattern) => names.filter((name) => pattern.test(name)));
    if (name === undefined) return undefined;
    // A relay is started hundreds of times, and npm would add its own start to each.
    const isPlain = /^node( [\w./=-]+)+$/.test(scripts[name]) && !(`pre${name}` in scripts);
    return isPlain ? scripts[name].split(" ") : ["npm", "run", name];
  } catch {
    // The manifest is only a hint, and npm will have more to say about it.
    return undefined;
  }
}

function commandIn(files: Manifests): Pick<Project, "command" | "note"> {
  const script = npmScript(RELAY_SCRIPTS, files["package.json"]);
  if (script) return { command: script, note: "A guess from package.json." };
  if (files["go.mod"]) {
    return { command: ["./relay"], note: "A guess from go.mod. Build it first: go build -o relay" };
  }
  if (files["pom.xml"]) {
    return {
      command: ["sh", "-c", "exec java -jar target/*.jar"],
      note: "A guess from pom.xml. Run mvn package first.",
    };
  }
  if (files["manage.py"]) {
    return { command: ["python3", "manage.py", "relay"], note: "A guess from manage.py. Name your own command." };
  }
  return { command: ["node", "relay.js"], note: "An example. Give the program that runs your relay." };
}

/** What the files beside the config suggest about the relay. */
export async function projectIn(folder: string): Promise<Project> {
  const files: Manifests = {};
  for (const name of MANIFESTS) files[name] = await readTextFile(join(folder, name)).catch(() => undefined);
  const all = Object.values(files).join("\n");
  const brokers = BROKERS.filter((broker) => PRODUCTS[broker].clients.test(all));
  return {
    ...commandIn(files),
    migrate: npmScript(MIGRATION_SCRIPTS, files["package.json"]),
    build: npmScript([/^build$/], files["package.json"]),
    isSpring: /spring-boot/.test(files["pom.xml"] ?? ""),
    broker: brokers.length === 1 ? brokers[0] : undefined,
  };
}
