/**
 * Lets the arrow keys move among a widget's items, so that thousands of them cost one Tab stop. Up and down move
 * between `row` elements, to the item nearest in x. Returns the item that got the focus.
 */
export function moveFocus(event: KeyboardEvent, item: string, row: string): HTMLElement | undefined {
  const from = (event.target as HTMLElement).closest<HTMLElement>(item);
  if (!from || event.altKey || event.ctrlKey || event.metaKey) return undefined;
  const widget = event.currentTarget as HTMLElement;
  const itemsIn = (parent: Element | undefined): HTMLElement[] => [
    ...(parent?.querySelectorAll<HTMLElement>(item) ?? []),
  ];
  const along = (by: number): HTMLElement | undefined => itemsIn(widget)[itemsIn(widget).indexOf(from) + by];
  const across = (by: number): HTMLElement | undefined => {
    const rows = [...widget.querySelectorAll(row)];
    const distance = (to: Element): number => Math.abs(to.getBoundingClientRect().x - from.getBoundingClientRect().x);
    return itemsIn(rows[rows.findIndex((one) => one.contains(from)) + by]).sort((a, b) => distance(a) - distance(b))[0];
  };
  const moves: Record<string, () => HTMLElement | undefined> = {
    ArrowLeft: () => along(-1),
    ArrowRight: () => along(1),
    ArrowUp: () => across(-1),
    ArrowDown: () => across(1),
    Home: () => itemsIn(widget)[0],
    End: () => itemsIn(widget).at(-1),
  };
  const move = moves[event.key];
  if (!move) return undefined;
  event.preventDefault();
  const to = move();
  to?.focus({ preventScroll: true });
  // Unlike `focus`, this keeps the scroll margin, and so clears a fixed column or heading.
  to?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return to;
}
