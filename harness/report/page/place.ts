// Keeps the reader's place: the scroll position and the focus, across a visit to a run and across a reload.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Route } from "./route.js";

/** A run's history is unpacked after the page has opened, so the page may grow for this long. */
const GROWING_MS = 3000;

/** A sandboxed frame has no storage, and then nothing is remembered. */
export function stored(area: "localStorage" | "sessionStorage", key: string, value?: string): string | undefined {
  try {
    if (value !== undefined) window[area].setItem(`outbox-crashtest ${key}`, value);
    return window[area].getItem(`outbox-crashtest ${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Scrolls to a section, and has the next Tab go on from there. */
export function showSection(id: string): void {
  const section = document.getElementById(id);
  section?.setAttribute("tabindex", "-1");
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

/** After a reload, holds the page where it was until the reader acts. */
export function keepScrollAcrossReloads(): void {
  history.scrollRestoration = "manual";
  addEventListener("pagehide", () => stored("sessionStorage", location.href, `${scrollY}`));
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  const top = navigation?.type === "navigate" ? undefined : stored("sessionStorage", location.href);
  if (top === undefined) return;
  const growth = new ResizeObserver(() => scrollTo(0, Number(top)));
  growth.observe(document.body);
  const letGo = (): void => growth.disconnect();
  for (const type of ["wheel", "keydown", "pointerdown", "hashchange"]) addEventListener(type, letGo, { once: true });
  setTimeout(letGo, GROWING_MS);
}

/** A run opens at its top. Leaving it for a section goes there, and otherwise back to the scroll and focus of before. */
export function usePlace({ run, section }: Route): void {
  const left = useRef<{ top: number; focus: Element | null }>(undefined);
  // Noted while rendering, because the overview is hidden by the time that effects run.
  if (run !== undefined) left.current ??= { top: scrollY, focus: document.activeElement };
  useLayoutEffect(() => {
    if (run !== undefined) return scrollTo(0, 0);
    if (section !== undefined) showSection(section);
    else if (left.current) {
      scrollTo(0, left.current.top);
      (left.current.focus as HTMLElement | null)?.focus({ preventScroll: true });
    }
    left.current = undefined;
  }, [run, section]);
}
