// The address holds what is shown, so that any view can be reloaded or linked to.
import { useEffect, useRef, useState } from "preact/hooks";

export interface Selection {
  /** A row of the diagram, such as `step-12` or `fault-1`. */
  at?: string | undefined;
  /** The id of the event that is followed. Empty for none. */
  event?: string | undefined;
}

/** With `run`, that run and its selection. Otherwise the overview, whose parts each have keys of their own. */
export type Route = Record<string, string | undefined>;

export interface Routed {
  route: Route;
  /** Changes some of the route's keys, and adds nothing to the browser's history. */
  amend(changes: Route): void;
}

export function hrefOf(route: Route): string {
  const given = Object.entries(route).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `#${new URLSearchParams(given)}`;
}

function current(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The route, and `overview`: the overview's own, which is kept while a run is open. */
export function useRoute(): Routed & { overview: Route } {
  const [route, setRoute] = useState(current);
  const overview = useRef<Route>({});
  if (route.run === undefined) overview.current = route;
  useEffect(() => {
    const follow = (): void => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const amend = (changes: Route): void => {
    const next = { ...current(), ...changes };
    setRoute(next);
    history.replaceState(null, "", hrefOf(next));
  };
  return { route, amend, overview: overview.current };
}
