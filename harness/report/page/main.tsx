import { render } from "preact";
import { messageOf } from "../../model/errors.js";
import type { PageData } from "../html.js";
import { App } from "./app.js";
import { unpack } from "./data.js";
import { keepScrollAcrossReloads } from "./place.js";
import "./styles/main.css";

const root = document.getElementById("app") as HTMLElement;

keepScrollAcrossReloads();
unpack<PageData>("results").then(
  (data) => render(<App {...data} />, root),
  (error) => render(<p class="notice">This report is damaged: {messageOf(error)}</p>, root),
);
