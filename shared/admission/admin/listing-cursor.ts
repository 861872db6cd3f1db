import { Problem } from '../../core/problem.ts';

/** How far a listing has got: through the gate's entries, and then through the tickets. */
export interface Cursor {
  afterSeq: number;
  tickets?: TicketCursor;
}

export interface TicketCursor {
  /** How many tickets the pages before this one have passed. */
  seen: number;
  /** How many had ever left the line by then. */
  gone?: number;
  /** Where to go on, if they are listed in the order of their ids. */
  fromId?: string;
  /** The last that was listed, if they are listed in the order in which they will run. */
  lastId?: string;
}

export function writeCursor({ afterSeq, tickets }: Cursor): string {
  const { seen = 0, gone, fromId = '', lastId } = tickets ?? {};
  const id = lastId === undefined ? fromId : `_${lastId}`;
  return `${afterSeq}~${seen}${gone === undefined ? '' : `.${gone}`}~${id}`;
}

export function readCursor(text = '0~0~'): Cursor {
  const [, afterSeq, seen, gone, isLast, id] =
    /^(\d{1,15})~(\d{1,9})(?:\.(\d{1,15}))?~(_)?(\d[\w.~-]{0,99})?$/.exec(text) ?? [];
  if (afterSeq === undefined) {
    throw new Problem(
      'invalid-request',
      'cursor: send the nextCursor of the page before, unchanged.',
    );
  }
  const place = isLast ? { lastId: id } : { fromId: id };
  const tickets = { seen: Number(seen), gone: gone ? Number(gone) : undefined, ...place };
  return { afterSeq: Number(afterSeq), tickets: id || tickets.seen > 0 ? tickets : undefined };
}
