import { randomBytes, randomUUID } from 'node:crypto';
import { link, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type JWTPayload, jwtVerify, SignJWT } from 'jose';
import type { Principal } from '../../shared/core/caller.ts';

/** `SLUICE_LOCAL_SECRET`, or else the data folder's own secret, which is made on first use. */
export async function localSecret(dataDir: string): Promise<string> {
  const existing = await existingSecret(dataDir);
  if (existing !== undefined) return existing;
  const path = join(dataDir, 'secret');
  const draft = `${path}.${randomUUID()}`;
  // A link appears whole or not at all, so servers that start together agree on one secret.
  await writeFile(draft, randomBytes(32).toString('base64url'), { mode: 0o600 });
  await link(draft, path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
  });
  await rm(draft);
  return readFile(path, 'utf8');
}

/** The secret that a server on this data folder uses, if one ever ran there. It makes none. */
export async function existingSecret(dataDir: string): Promise<string | undefined> {
  if (process.env.SLUICE_LOCAL_SECRET) return process.env.SLUICE_LOCAL_SECRET;
  return readFile(join(dataDir, 'secret'), 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    return undefined;
  });
}

export function signToken(secret: string, { user, groups }: Principal): Promise<string> {
  return new SignJWT({ groups })
    .setProtectedHeader({ alg: 'HS256' })
    .setSubject(user)
    .sign(Buffer.from(secret));
}

/** Returns a token's claims, or `undefined` if it is forged, malformed or expired. */
export type TokenVerifier = (token: string) => Promise<JWTPayload | undefined>;

const maxTokensKept = 1000;

export async function tokenVerifier(secret: string): Promise<TokenVerifier> {
  const algorithm = { name: 'HMAC', hash: 'SHA-256' };
  const key = await crypto.subtle.importKey('raw', Buffer.from(secret), algorithm, false, [
    'verify',
  ]);
  // Checking a signature is a tenth of the work of a request, and callers send the same token each time.
  const verified = new Map<string, JWTPayload>();
  return async (token) => {
    const known = verified.get(token);
    if (known && (known.exp ?? Infinity) * 1000 > Date.now()) return known;
    const result = await jwtVerify(token, key, { algorithms: ['HS256'] }).catch(() => undefined);
    if (verified.size >= maxTokensKept) verified.clear();
    if (result) verified.set(token, result.payload);
    return result?.payload;
  };
}
