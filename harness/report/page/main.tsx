import { render } from "preact";
import "./styles/main.css";

const summary = new DOMParser().parseFromString(document.querySelector("noscript")?.textContent ?? "", "text/html");
render(<pre>{summary.body.textContent?.replace(/^.*\n\n/, "")}</pre>, document.getElementById("app") as HTMLElement);
