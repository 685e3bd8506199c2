import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { seconds } from "../../model/wording.js";
import type { PageData } from "../html.js";
import { titleOf } from "../phrases.js";
import { Overview, sectionsOf } from "./overview.js";
import { SectionLink } from "./parts.js";
import { stored, usePlace } from "./place.js";
import { hrefOf, useRoute } from "./route.js";
import { RunPage } from "./run.js";

const THEMES = ["auto", "light", "dark"];

function ThemeButton(): VNode {
  const [theme, setTheme] = useState(() => stored("localStorage", "theme") ?? "auto");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    stored("localStorage", "theme", theme);
  }, [theme]);
  return (
    <button type="button" class="quiet" onClick={() => setTheme(THEMES[THEMES.indexOf(theme) + 1] ?? "auto")}>
      Theme: {theme}
    </button>
  );
}

export function App({ results, folder }: PageData): VNode {
  const { route, amend, overview } = useRoute();
  const { run } = route;
  // The overview stays mounted behind a run, so that the focus has somewhere to return to.
  const front = useMemo(
    () => <Overview results={results} folder={folder} route={overview} amend={amend} />,
    [results, folder, overview],
  );
  usePlace(route);
  const back = hrefOf({ ...overview, section: undefined });
  useLayoutEffect(() => {
    const leave = ({ key }: KeyboardEvent): void => {
      if (key === "Escape" && run !== undefined) location.hash = back;
    };
    addEventListener("keydown", leave);
    return () => removeEventListener("keydown", leave);
  }, [run, back]);

  const about = [
    `Seed ${results.seed}`,
    `provider ${results.provider}`,
    ...Object.entries(results.versions).map(([name, version]) => `${name} ${version}`),
    `started ${results.startedAt}`,
    `took ${seconds(results.durationMs)}`,
  ];
  return (
    <>
      <nav class="bar" aria-label={titleOf(results)}>
        {[["app", "outbox-crashtest"] as const, ...sectionsOf(results)].map(([id, title]) => (
          <SectionLink key={id} to={id} from={overview}>
            {title}
          </SectionLink>
        ))}
        <ThemeButton />
      </nav>
      <main>
        <div hidden={run !== undefined}>{front}</div>
        {run !== undefined && (
          <RunPage key={run} results={results} folder={folder} route={route} amend={amend} back={back} />
        )}
      </main>
      <footer class="muted">{about.join(" · ")}</footer>
    </>
  );
}
