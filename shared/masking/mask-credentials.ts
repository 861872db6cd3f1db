import { keepingMark } from '../core/cut-text.ts';
import { replaceInexactNumbers } from '../core/json-numbers.ts';
import type { Found } from './credentials/found.ts';
import { credentialsInSql, type TextKind } from './credentials/in-sql.ts';
import { credentialsInText } from './credentials/in-text.ts';
import { isCredentialName, mentionsCredential } from './credentials/names.ts';
import type { SecretFinder } from './fingerprints.ts';
import { type Immediate, immediateOf } from './immediate.ts';

/**
 * Masks the credentials in a text, or in every text of a JSON document, which it changes in place.
 * A credential that is recognised once is also masked wherever else it recurs in the document. So are
 * the secrets that `findKnown` finds. `secrets` are those that the job should know again.
 */
export function maskCredentials<Value>(
  value: Value,
  findKnown?: SecretFinder,
): { value: Value; count: number; secrets: string[] } {
  const masker = new Masker(findKnown);
  const masked = masker.maskRecurrences(masker.mask(value));
  return { value: masked as Value, count: masker.count, secrets: masker.secretsOfJob };
}

/** The same for all: a stand-in that depended on the secret would let a reader test guesses. */
const credentialMask = '****';

/** Each costs a pass over the document. */
export const maxSecretsTracked = 120;
const maxUnnamedTracked = 20;
/** The fields that hold a statement: a job's, a profile's, or a view's in a profile. */
const sqlKeys = new Set([
  'sql',
  'query',
  'preparedQuery',
  'Query Text',
  'query_name',
  'extra-info',
]);
const maxPlainKeys = 10_000;
/** Options are often a list of `{name, value}`. */
const optionValueKeys = new Set(['value', 'val', 'string_val', 'stringVal']);
/** Bounds the work on JSON that is held in a string, in JSON that is held in a string, and so on. */
const maxEmbeddings = 3;
const maxDepth = 1500;

class Masker {
  count = 0;
  readonly secretsOfJob: string[] = [];
  readonly #secrets: string[] = [];
  readonly #plainKeys = new Set<string>();
  readonly #findKnown: SecretFinder | undefined;
  #embeddings = 0;
  #isFirstPass = true;

  constructor(findKnown: SecretFinder | undefined) {
    this.#findKnown = findKnown;
  }

  /** The first pass may have met a recurrence before the place that gave it away. */
  maskRecurrences(value: unknown): unknown {
    this.#isFirstPass = false;
    this.#plainKeys.clear();
    return this.#secrets.length > 0 ? this.mask(value) : value;
  }

  mask(value: unknown, depth = 0, key = ''): unknown {
    if (typeof value === 'string') {
      return keepingMark(value, (text) => this.#text(text, sqlKeys.has(key) ? 'sql' : 'prose'));
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth > maxDepth) return this.#hide(value);
    if (!Array.isArray(value)) return this.#object(value as Record<string, unknown>, depth);
    for (let i = 0; i < value.length; i++) {
      const masked = this.mask(value[i], depth + 1);
      if (masked !== value[i]) value[i] = masked;
    }
    return value;
  }

  #object(object: Record<string, unknown>, depth: number): object {
    for (const key in object) {
      const value = object[key];
      if (this.#plainKeys.has(key)) {
        const masked = typeof value === 'number' ? value : this.mask(value, depth + 1, key);
        if (masked !== value) object[key] = masked;
        continue;
      }
      const isOption = optionValueKeys.has(key);
      const name = isOption ? (object.name ?? object.key) : key;
      const isSecret =
        typeof name === 'string' && isCredentialName(name) && !namesUser(key, object);
      object[key] = isSecret ? this.#hide(value) : this.mask(value, depth + 1, key);

      const isWord = /^[A-Za-z]{1,39}$/.test(key);
      const maskedKey = isWord ? key : this.#plainText(key, 'prose');
      if (maskedKey !== key) {
        object[maskedKey] = object[key];
        delete object[key];
      } else if (!isOption && !isCredentialName(key) && this.#plainKeys.size < maxPlainKeys) {
        this.#plainKeys.add(key);
      }
    }
    return object;
  }

  #text(text: string, kind: TextKind): string {
    if (isBase64(text) && this.#holdsSecret(Buffer.from(text, 'base64').toString('latin1'))) {
      this.count++;
      return '';
    }
    const immediate = kind === 'sql' ? immediateOf(text) : undefined;
    if (immediate) return this.#immediate(immediate);
    const mayBeJson = /^\s*[[{]/.test(text) && this.#embeddings < maxEmbeddings;
    return (
      (mayBeJson && mentionsCredential(text) && this.#json(text)) || this.#plainText(text, kind)
    );
  }

  /** The values are data if a string would be, in the place of each `?`. They are then read as a query's. */
  #immediate({ statement, values, rebuild }: Immediate): string {
    const countIn = (sql: string) => credentialsIn(sql, 'sql').length;
    const areData = countIn(statement.replaceAll('?', "'a value'")) === countIn(statement);
    const keyword = areData ? 'SELECT ' : '';
    const masked = this.#plainText(keyword + values, 'sql').slice(keyword.length);
    return rebuild(this.#plainText(statement, 'sql'), masked);
  }

  /** JSON inside a string is masked by its structure, and rewritten only if that changed it. */
  #json(text: string): string | undefined {
    const countBefore = this.count;
    this.#embeddings++;
    try {
      const masked = this.mask(JSON.parse(replaceInexactNumbers(text, quoteNumber).json));
      return this.count === countBefore ? text : unquoteNumbers(JSON.stringify(masked));
    } catch {
      return undefined;
    } finally {
      this.#embeddings--;
    }
  }

  #plainText(text: string, kind: TextKind): string {
    const found = this.#isFirstPass ? credentialsIn(text, kind) : [];
    let masked = '';
    let done = 0;
    for (const { start, end, reach } of found.sort((a, b) => a.start - b.start)) {
      const secret = text.slice(start, end);
      this.#track(secret, reach);
      if (start >= done) masked += text.slice(done, start) + credentialMask;
      if (end > done && secret !== credentialMask) this.count++;
      done = Math.max(done, end);
    }
    masked += text.slice(done);
    for (const secret of this.#secretsFor(masked)) {
      if (!masked.includes(secret)) continue;
      const pieces = masked.split(secret);
      this.count += pieces.length - 1;
      masked = pieces.join(credentialMask);
    }
    return masked;
  }

  #holdsSecret(text: string): boolean {
    if (credentialsIn(text, 'prose').length > 0) return true;
    return this.#secretsFor(text).some((secret) => text.includes(secret));
  }

  /** Longest first, since one may be part of another. */
  #secretsFor(text: string): string[] {
    const earlier = this.#findKnown?.(text) ?? [];
    if (earlier.length === 0) return this.#secrets;
    return [...earlier, ...this.#secrets].sort(longestFirst);
  }

  #hide(value: unknown): unknown {
    if (!value || value === true || value === credentialMask) return value;
    if (typeof value === 'string') this.#track(value, 'job');
    this.count++;
    return credentialMask;
  }

  #track(secret: string, reach: Found['reach']): void {
    const room = reach === 'job-if-room' ? maxUnnamedTracked : maxSecretsTracked;
    if (reach === 'place' || this.#secrets.length >= room) return;
    if (!isDistinctive(secret) || this.#secrets.includes(secret)) return;
    this.#secrets.push(secret);
    this.#secrets.sort(longestFirst);
    if (reach !== 'document') this.secretsOfJob.push(secret);
  }
}

/** Beside each table and function that a query used, Trino says on whose authority it did. */
function namesUser(key: string, object: object): boolean {
  return key === 'authorization' && ('directlyReferenced' in object || 'routine' in object);
}

function credentialsIn(text: string, kind: TextKind): Found[] {
  return credentialsInText(text).concat(credentialsInSql(text, kind));
}

const longestFirst = (a: string, b: string) => b.length - a.length;

/** A number that a double would change passes through the parser as a marked string. */
const quoteNumber = (digits: string) => `"\uffff${digits}"`;

function unquoteNumbers(json: string): string {
  return json.replace(/"\uffff([\w.+-]+)"/g, '$1');
}

/** To mask every recurrence of `admin` or `1234` would ruin a profile, and give the secret away. */
function isDistinctive(secret: string): boolean {
  if (secret.includes(credentialMask)) return false;
  return secret.length >= 8 || (secret.length >= 6 && /[^A-Za-z]/.test(secret));
}

function isBase64(text: string): boolean {
  return text.length >= 16 && text.length % 4 === 0 && !/[^A-Za-z0-9+/=]|=[^=]/.test(text);
}
