import type { UsageRow } from '../../../../shared/api/usage-routes.ts';
import { excerpt } from '../../../../shared/core/excerpt.ts';
import { type Dimension, none, other } from '../../../../shared/usage/tallies/cells.ts';
import { shortName } from '../format.ts';

/** The table's first rows each have a colour, and the rest share one. */
export const chartedRows = 5;
export const toneOfRow = (rank: number) => (rank < chartedRows ? `rank-${rank}` : 'rank-rest');

/** A shape's own page has its whole text. */
const shownOfShape = 160;

export function nameOf({ key, text }: UsageRow, by: Dimension): string {
  if (by === 'user') return shortName(key);
  if (key === none) return by === 'queue' ? 'Without a queue' : 'Without SQL';
  if (key === other) return 'Shapes that were too many to tell apart';
  return excerpt(text, shownOfShape) ?? key;
}
