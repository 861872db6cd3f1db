import { type LeaseEnding, maxLeaseErrorLength } from '../../jobs/job.ts';
import { storableError } from '../../masking/storable-text.ts';

/** An ending as a record keeps it. */
export function storedEnding({ error, ...ending }: LeaseEnding): LeaseEnding {
  return { ...ending, error: error && storableError(error, maxLeaseErrorLength) };
}
