// Gives an image two lives in one folder, as a run does. Prints what the second read, and cleans up when its input ends.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startContainer } from "../../dist/harness/launch/container.js";
import { scratchFolder } from "../../dist/harness/system/scratch.js";

process.umask(0o077);
const scratch = await scratchFolder("run");
const own = join(scratch.path, "instance");
await mkdir(own);
await writeFile(join(own, "given"), "given,");

const script = `set -e; cd "$OWN"; umask 077
  mkdir -p state/inner; printf " life," >>state/inner/position; touch "$(mktemp -d -p state)/file"
  echo "$(cat given state/inner/position)"; sleep 600`;

function live() {
  return new Promise((resolve) => {
    const tree = startContainer({
      image: process.argv[2],
      command: ["bash", "-c", script],
      env: { OWN: own },
      mounts: [own],
      writable: own,
      onOutput: (output) => resolve({ tree, output }),
    });
    tree.exited.then((exit) => resolve({ tree, output: `${exit.error ?? exit.code}` }));
  });
}

await (await live()).tree.kill();
const { tree, output } = await live();
process.stdout.write(output.trim());
await text(process.stdin);
await tree.kill();
await scratch.remove();
