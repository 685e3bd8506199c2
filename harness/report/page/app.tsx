import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { seconds } from "../../model/wording.js";
import type { PageData } from "../html.js";
import { titleOf } from "../phrases.js";
import { Overview, sectionsOf } from "./overview.js";
import { hrefOf, useRoute } from "./route.js";
import { RunPage } from "./run.js";

const THEMES = ["auto", "light", "dark"] as const;

function ThemeButton(): VNode {
  const [turn, setTurn] = useState(0);
  const theme = THEMES[turn % THEMES.length];
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  return (
    <button type="button" class="quiet" onClick={() => setTurn(turn + 1)}>
      Theme: {theme}
    </button>
  );
}

/** A run opens at its top. Leaving it, also by Escape, returns the scroll and the focus to where they were. */
function useReturn(run: string | undefined, section: string | undefined): void {
  const left = useRef<{ top: number; focus: Element | null }>(undefined);
  const lastSection = useRef(section);
  // Noted while rendering, because the overview is hidden by the time that effects run.
  if (run !== undefined) left.current ??= { top: scrollY, focus: document.activeElement };
  useLayoutEffect(() => {
    if (run !== undefined) return scrollTo(0, 0);
    if (left.current && (section === undefined || section === lastSection.current)) {
      scrollTo(0, left.current.top);
      (left.current.focus as HTMLElement | null)?.focus({ preventScroll: true });
    } else document.getElementById(section ?? "app")?.scrollIntoView();
    left.current = undefined;
    lastSection.current = section;
  }, [run, section]);
  useEffect(() => {
    history.scrollRestoration = "manual";
    const back = ({ key }: KeyboardEvent): void => {
      if (key === "Escape" && left.current) location.hash = "";
    };
    addEventListener("keydown", back);
    return () => removeEventListener("keydown", back);
  }, []);
}

export function App({ results, folder }: PageData): VNode {
  const [route, amend] = useRoute();
  const { run, section } = route;
  // The overview stays mounted behind a run, so that its filters and its place are there on the way back.
  const overview = useMemo(() => <Overview results={results} folder={folder} />, [results, folder]);
  useReturn(run, section);

  const show = (id: string) => (): void => document.getElementById(id)?.scrollIntoView();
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
        <a class="brand" href={hrefOf({ section: "app" })} onClick={show("app")}>
          outbox-crashtest
        </a>
        {sectionsOf(results).map(([id, title]) => (
          <a key={id} href={hrefOf({ section: id })} onClick={show(id)}>
            {title}
          </a>
        ))}
        <ThemeButton />
      </nav>
      <main>
        <div hidden={run !== undefined}>{overview}</div>
        {run !== undefined && <RunPage key={run} results={results} folder={folder} route={route} amend={amend} />}
      </main>
      <footer class="muted">{about.join(" · ")}</footer>
    </>
  );
}
