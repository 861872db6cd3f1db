import { digest } from '../../../core/digest.ts';
import type { Random } from '../../../core/random.ts';
import { maskCredentials } from '../../../masking/mask-credentials.ts';
import { storableError } from '../../../masking/storable-text.ts';
import type { Engine } from '../../slots/rules/slot.ts';

/** Tokens have a fixed form, so that they can be found in text when only their digests are stored. */
const anyToken = /engine-token-[\w-]{22}/g;
const maxErrorLength = 2000;

export function newToken(random: Random): string {
  return `engine-token-${digest(random.id(), 22)}`;
}

export function tokenDigest(token: string): string {
  return digest(token, 43);
}

/** It compares digests, so the time that it takes gives nothing of the token away. */
export function isTokenOf(engine: Engine, token: string): boolean {
  const known = engine.token === undefined ? engine.tokenDigest : tokenDigest(engine.token);
  return tokenDigest(token) === known;
}

/** An engine's reports are shown to others, and may quote its command line or environment. */
export function withoutTokens(text: string): string {
  return text.replaceAll(anyToken, '[engineToken]');
}

export function shownError(error: string): string {
  return storableError(withoutTokens(error), maxErrorLength);
}

/** The end of an engine's output. It is masked first, since a cut could hide a secret. */
export function shownOutput(output: string): string {
  return maskCredentials(withoutTokens(output))
    .value.trimEnd()
    .slice(-maxErrorLength)
    .toWellFormed();
}
