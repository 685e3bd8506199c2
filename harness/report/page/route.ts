// The address holds what is shown, so that any run, step or event can be linked to.
import { useEffect, useState } from "preact/hooks";

export interface Selection {
  /** A row of the diagram, such as `step-12` or `fault-1`. */
  at?: string | undefined;
  /** The id of the event that is followed. Empty for none. */
  event?: string | undefined;
}

export interface Route extends Selection {
  run?: string | undefined;
  section?: string | undefined;
}

export function hrefOf(route: Route): string {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;
}

function current(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The route, and a way to amend it that adds nothing to the browser's history. */
export function useRoute(): [Route, (route: Route) => void] {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = (): void => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const amend = (next: Route): void => {
    setRoute(next);
    location.replace(hrefOf(next));
  };
  return [route, amend];
}
