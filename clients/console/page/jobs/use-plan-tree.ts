import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { OperatorOutline } from '../../../../shared/api/outline.ts';
import { type Layout, type PlanRow, planRows, unfoldedRows } from './plan-rows.ts';

const rowsInPage = 40;

interface TreeState {
  layout: Layout;
  folded: ReadonlySet<string>;
  /** The operator that Tab leads to. The page that is shown is the one that has it. */
  current?: string;
  /** The operator whose details are shown. */
  opened?: string;
}

const unfolded: TreeState = { layout: 'tree', folded: new Set() };

/** Which operators are shown, and how keys move among them. Each new `sought` is brought into view. */
export function usePlanTree(operators: OperatorOutline[], sought: { id: string } | undefined) {
  const [state, setState] = useState(unfolded);
  const { layout, folded, current, opened } = state;
  const all = useMemo(() => planRows(operators, layout), [operators, layout]);
  const rows = useMemo(() => unfoldedRows(all, folded), [all, folded]);
  const index = Math.max(
    0,
    rows.findIndex(({ operator }) => operator.id === current),
  );
  const start = index - (index % rowsInPage);
  const page = rows.slice(start, start + rowsInPage);

  const element = useRef<HTMLDivElement>(null);
  const wantsFocus = useRef(false);
  useLayoutEffect(() => {
    if (wantsFocus.current) element.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    wantsFocus.current = false;
  }, [state]);
  const change = (changes: Partial<TreeState>) => setState((old) => ({ ...old, ...changes }));
  function goTo(id: string | undefined, changes?: Partial<TreeState>) {
    if (id === undefined) return;
    wantsFocus.current = true;
    change({ current: id, ...changes });
  }
  useLayoutEffect(() => goTo(sought?.id, { ...unfolded, opened: sought?.id }), [sought]);

  const moveTo = (to: number) => goTo(rows[to]?.operator.id);
  const open = ({ operator: { id } }: PlanRow) =>
    goTo(id, { opened: opened === id ? undefined : id });
  function fold({ operator: { id } }: PlanRow) {
    const toggled = new Set(folded);
    if (!toggled.delete(id)) toggled.add(id);
    goTo(id, { folded: toggled });
  }

  function onKey(event: KeyboardEvent, row: PlanRow) {
    const isFolded = folded.has(row.operator.id);
    const at = rows.indexOf(row);
    const actions: Record<string, () => unknown> = {
      ArrowUp: () => moveTo(at - 1),
      ArrowDown: () => moveTo(at + 1),
      ArrowLeft: () => (row.inputs > 0 && !isFolded ? fold(row) : goTo(row.parent?.operator.id)),
      ArrowRight: () => (isFolded ? fold(row) : row.inputs > 0 && moveTo(at + 1)),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length - 1),
      Enter: () => open(row),
      ' ': () => open(row),
    };
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  return {
    ...{ element, layout, folded, opened, page, open, fold, onKey },
    current: rows[index],
    before: start,
    after: rows.length - start - page.length,
    turnBack: () => moveTo(start - 1),
    turnForward: () => moveTo(start + rowsInPage),
    setLayout: (to: Layout) => setState({ ...unfolded, layout: to }),
  };
}

export type PlanTree = ReturnType<typeof usePlanTree>;
