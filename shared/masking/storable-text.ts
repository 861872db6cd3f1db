import { maskCredentials } from './mask-credentials.ts';

/** A user's text as a job's record keeps it. It is masked first, since a cut could hide a secret. */
export function storableText(text: string, maxLength: number): string {
  return maskCredentials(text).value.slice(0, maxLength).toWellFormed();
}
