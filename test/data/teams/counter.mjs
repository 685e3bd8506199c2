// Counts the requests that it gets, in a file. It listens on every interface, as many servers do by default.
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";

const [port, file] = process.argv.slice(2);
createServer((_, response) => {
  appendFileSync(file, ".");
  response.end(`${readFileSync(file).length}`);
}).listen(Number(port));
