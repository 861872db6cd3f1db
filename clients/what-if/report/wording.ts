import { duration, plural } from '../../../shared/core/quantities.ts';

export const queries = (count: number): string => plural(count, 'query', 'queries');

export const waitText = (ms: number): string => (ms === 0 ? '0' : duration(ms));

export function percent(part: number): string {
  return part > 0 && part < 0.005 ? '<1%' : `${Math.round(100 * part)}%`;
}
