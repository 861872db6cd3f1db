import type { Redaction } from '../config/bundle-settings.ts';
import {
  digitsOf,
  isObject,
  type JsonObject,
  parseExact,
  writeExact,
} from '../profiles/exact-json.ts';
import { type FieldKind, fieldKinds } from './field-kinds.ts';
import { TextRedactor } from './text-redactor.ts';

/** What is done with each text of a document, the names of unlisted fields included. */
interface Visitor {
  text(text: string, kind: FieldKind): string | undefined;
  /** A number that may be no timing or count. */
  number(value: unknown, kind: FieldKind): unknown;
}

const none: ReadonlySet<string> = new Set();
const uuidOrVersion =
  /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?:\d{1,3}(?:\.\d{1,3}){2}-?)?(?:\d{18}-[\da-f]{8})?)$/;

/**
 * Redacts the JSON documents of one bundle. Credentials were masked when they were stored.
 *
 * `trusted` names the fields of a document that Sluice wrote itself, which stay as they are.
 */
export class Redactor {
  readonly #texts: TextRedactor;
  readonly #isActive: boolean;
  readonly #dropped = new Set<string>();

  constructor(redaction: Redaction, salt: string) {
    this.#texts = new TextRedactor(salt, redaction === 'identifiers');
    this.#isActive = redaction !== 'credentials';
  }

  /** Notes a document's literals and names ahead of time, for those that are redacted before it. */
  learn(document: unknown, trusted = none): void {
    if (this.#isActive) this.#visit(document, 'unknown', this.#learner, trusted);
  }

  /** Redacts in place a document that has been learned. */
  apply(document: unknown, trusted = none): void {
    if (this.#isActive) this.#visit(document, 'unknown', this.#masker, trusted);
  }

  redact(document: unknown, trusted = none): void {
    this.learn(document, trusted);
    this.apply(document, trusted);
  }

  /** How many different values were masked, and which fields were dropped. */
  summary() {
    return {
      literals: this.#texts.count('literal'),
      names: this.#texts.count('name'),
      otherTexts: this.#texts.count('text'),
      droppedFields: [...this.#dropped].sort(),
    };
  }

  readonly #learner: Visitor = {
    number: (value) => value,
    text: (text, kind) => {
      if (kind === 'sql' || kind === 'plan' || kind === 'name') this.#texts.learn(text, kind);
      if (kind === 'json-plan') this.#visit(embedded(text) ?? text, 'plan', this.#learner, none);
      return text;
    },
  };

  readonly #masker: Visitor = {
    number: (value, kind) => {
      const digits = digitsOf(value) ?? '';
      if (kind === 'data') return this.#texts.standIn('literal', digits);
      // A plan has its literals in text. Its numbers are estimates.
      if (kind === 'plan') return value;
      const shown = this.#texts.unlessLiteral(digits);
      return shown === digits ? value : shown;
    },
    text: (text, kind) => {
      switch (kind) {
        case 'encoded':
          return undefined;
        case 'data':
          return this.#texts.standIn('literal', text);
        case 'unknown':
          return this.#texts.standIn('text', text);
        case 'id':
          if (uuidOrVersion.test(text)) return this.#texts.unlessLiteral(text);
          return this.#texts.redact(text, 'prose');
        case 'json-plan':
        case 'json-options':
          return this.#maskEmbedded(text, kind === 'json-plan' ? 'plan' : 'unknown');
        default:
          return this.#texts.redact(text, kind);
      }
    },
  };

  #maskEmbedded(text: string, kind: FieldKind): string {
    const document = embedded(text);
    if (document === undefined) return JSON.stringify(this.#texts.standIn('text', text));
    const masked = this.#visit(document, kind, this.#masker, none);
    return Buffer.concat([...writeExact(masked)]).toString();
  }

  #visit(value: unknown, kind: FieldKind, visitor: Visitor, trusted: ReadonlySet<string>): unknown {
    if (typeof value === 'string') return value && visitor.text(value, kind);
    if (Array.isArray(value)) {
      for (let i = 0; i < value.length; i++)
        value[i] = this.#visit(value[i], kind, visitor, trusted);
      return value;
    }
    if (isObject(value)) return this.#visitFields(value, kind, visitor, trusted);
    return digitsOf(value) === undefined ? value : visitor.number(value, kind);
  }

  #visitFields(
    object: JsonObject,
    outer: FieldKind,
    visitor: Visitor,
    trusted: ReadonlySet<string>,
  ) {
    // Below these, the names of fields are not Dremio's, and say nothing of what they hold.
    const isFreeForm = outer === 'data' || outer === 'plan' || outer === 'encoded';
    for (const key in object) {
      const value = object[key];
      const listed = isFreeForm ? undefined : fieldKinds.get(key);
      if (listed === 'unknown' && typeof value === 'number') continue;
      if (!isFreeForm && trusted.has(key)) continue;
      if (listed === 'unknown' && digitsOf(value) !== undefined) continue;
      const kind = isFreeForm ? outer : (listed ?? 'unknown');
      const shown = this.#visit(value, kind, visitor, trusted);
      const name = listed ? key : (visitor.text(key, outer === 'plan' ? outer : 'prose') ?? key);
      if (name !== key) delete object[key];
      if (shown === undefined && value !== undefined && listed) this.#dropped.add(key);
      if (name !== key || shown !== value) object[name] = shown;
    }
    return object;
  }
}

function embedded(json: string): unknown {
  try {
    return parseExact(Buffer.from(json));
  } catch {
    return undefined;
  }
}
