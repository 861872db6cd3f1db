import { useState } from 'preact/hooks';
import { count } from '../format.ts';

/** Pages through a listing of the API. A change of `key` goes back to its first page. */
export function useCursor(key = '') {
  const [trail, setTrail] = useState({ key, cursors: [] as string[] });
  const cursors = trail.key === key ? trail.cursors : [];
  const goTo = (to: string[]) => () => setTrail({ key, cursors: to });
  return {
    cursor: cursors.at(-1),
    pager: (nextCursor: string | undefined) => (
      <Pager
        label={`Page ${cursors.length + 1}`}
        back={cursors.length > 0 ? goTo(cursors.slice(0, -1)) : undefined}
        next={nextCursor ? goTo([...cursors, nextCursor]) : undefined}
      />
    ),
  };
}

/** Pages through rows that the page already has, so that it never draws more than `size`. */
export function useSlice<Row>(all: Row[], size: number) {
  const [wanted, setStart] = useState(0);
  const start = wanted < all.length ? wanted : 0;
  const end = Math.min(start + size, all.length);
  return {
    rows: all.slice(start, end),
    pager: (
      <Pager
        label={`${count(start + 1)}–${count(end)} of ${count(all.length)}`}
        back={start > 0 ? () => setStart(start - size) : undefined}
        next={end < all.length ? () => setStart(end) : undefined}
      />
    ),
  };
}

function Pager({ label, back, next }: { label: string; back?(): void; next?(): void }) {
  if (!back && !next) return null;
  // A button that is truly disabled would drop the keyboard's focus.
  return (
    <div class="pager">
      <span class="muted">{label}</span>
      <button type="button" class="small" aria-disabled={!back} onClick={back}>
        Previous
      </button>
      <button type="button" class="small" aria-disabled={!next} onClick={next}>
        Next
      </button>
    </div>
  );
}
