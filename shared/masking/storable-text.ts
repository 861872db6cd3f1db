import { cutText } from '../core/cut-text.ts';
import { maskCredentials } from './mask-credentials.ts';

/** A user's text as a job's record keeps it. It is masked first, since a cut could hide a secret. */
export function storableText(text: string, maxLength: number): string {
  return maskCredentials(text).value.slice(0, maxLength).toWellFormed();
}

/** The same with the mark of a cut, since whoever reads an error must know that it had more. */
export function storableError(text: string, maxLength: number): string {
  return cutText(maskCredentials(text).value, maxLength);
}
