import { useEffect, useState } from "preact/hooks";
import type { RunDetail } from "../html.js";

export async function unpack<T>(id: string): Promise<T> {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The history of the run at `place` in `results.runs`, if the page holds it. */
export function useDetail(place: number): RunDetail | "loading" | "absent" {
  const id = `run-${place}`;
  const [loaded, setLoaded] = useState<{ id: string; detail: RunDetail | "absent" }>();
  useEffect(() => {
    unpack<RunDetail>(id).then(
      (detail) => setLoaded({ id, detail }),
      () => setLoaded({ id, detail: "absent" }),
    );
  }, [id]);
  return loaded?.id === id ? loaded.detail : "loading";
}
