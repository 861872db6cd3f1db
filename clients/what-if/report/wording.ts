import { duration, plural } from '../../../shared/core/quantities.ts';

export const queries = (count: number): string => plural(count, 'query', 'queries');

export const waitText = (ms: number): string => (ms === 0 ? '0' : duration(ms));
