import { useState } from 'preact/hooks';
import { count } from '../format.ts';
import { setQuery, useRoute } from '../route.ts';

/** The cursor of the page before each that this tab has turned to. The API pages only forwards. */
const cursorBefore = new Map<string, string | undefined>();

/** Pages through a listing of the API. The address holds the `page` and its `cursor`. */
export function useCursor() {
  const { cursor, page } = useRoute().query;
  const number = cursor ? Math.max(2, Number.parseInt(page ?? '', 10) || 0) : 1;
  const turnTo = (to: number, at: string | undefined) =>
    setQuery({ page: at && String(to), cursor: at });
  function turnForward(to: string) {
    cursorBefore.set(to, cursor);
    turnTo(number + 1, to);
  }
  return {
    cursor,
    pager: (nextCursor: string | undefined) => (
      <Pager
        label={`Page ${number}`}
        backLabel={cursor && number > 2 && !cursorBefore.has(cursor) ? 'First' : undefined}
        back={cursor ? () => turnTo(number - 1, cursorBefore.get(cursor)) : undefined}
        next={nextCursor ? () => turnForward(nextCursor) : undefined}
      />
    ),
  };
}

/**
 * Pages through rows that the page already has, so that it never draws more than `size`. The
 * address holds the page's number under `name`.
 */
export function useSlice<Row>(all: Row[], size: number, name?: string) {
  const { query } = useRoute();
  const [unnamed, setUnnamed] = useState(1);
  const wanted = name ? Number.parseInt(query[name] ?? '', 10) : unnamed;
  const page = wanted > 1 && (wanted - 1) * size < all.length ? wanted : 1;
  const turnTo = (to: number) => () =>
    name
      ? setQuery({ [name]: to > 1 ? String(to) : undefined }, { keepsPage: true })
      : setUnnamed(to);
  const start = (page - 1) * size;
  const end = Math.min(start + size, all.length);
  return {
    rows: all.slice(start, end),
    pager: (
      <Pager
        label={`${count(start + 1)}–${count(end)} of ${count(all.length)}`}
        back={page > 1 ? turnTo(page - 1) : undefined}
        next={end < all.length ? turnTo(page + 1) : undefined}
      />
    ),
  };
}

function Pager(props: { label: string; backLabel?: string; back?(): void; next?(): void }) {
  const { label, backLabel = 'Previous', back, next } = props;
  if (!back && !next) return null;
  // A button that is truly disabled would drop the keyboard's focus.
  return (
    <div class="pager">
      <span class="muted">{label}</span>
      <button type="button" class="small" aria-disabled={!back} onClick={back}>
        {backLabel}
      </button>
      <button type="button" class="small" aria-disabled={!next} onClick={next}>
        Next
      </button>
    </div>
  );
}
