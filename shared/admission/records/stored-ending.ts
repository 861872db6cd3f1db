import { cutText } from '../../core/cut-text.ts';
import { type LeaseEnding, maxLeaseErrorLength } from '../../jobs/job.ts';
import { maskCredentials } from '../../masking/mask-credentials.ts';

/** An ending as a record keeps it. Its error is masked first, since a cut could hide a secret. */
export function storedEnding({ error, ...ending }: LeaseEnding): LeaseEnding {
  return { ...ending, error: error && cutText(maskCredentials(error).value, maxLeaseErrorLength) };
}
