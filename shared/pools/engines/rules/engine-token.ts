import { digest } from '../../../core/digest.ts';
import type { Random } from '../../../core/random.ts';
import type { Engine } from '../../slots/rules/slot.ts';

/** A token can be told by its form, so it can be struck from a text when only its digest is kept. */
const anyToken = /engine-token-[\w-]{22}/g;

export function newToken(random: Random): string {
  return `engine-token-${digest(random.id(), 22)}`;
}

export function tokenDigest(token: string): string {
  return digest(token, 43);
}

/** Comparing digests takes a time that says nothing of the token. */
export function isTokenOf(engine: Engine, token: string): boolean {
  const known = engine.token === undefined ? engine.tokenDigest : tokenDigest(engine.token);
  return tokenDigest(token) === known;
}

/** An engine's reports are shown to others, and may quote its command line or environment. */
export function withoutTokens(text: string): string {
  return text.replaceAll(anyToken, '[engineToken]');
}
