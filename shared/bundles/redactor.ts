import type { Redaction } from '../config/bundle-settings.ts';
import { keepingMark } from '../core/cut-text.ts';
import { TextRedactor } from '../masking/literals/text-redactor.ts';
import type { Format } from '../profiles/formats/format.ts';
import { digitsOf, parseExact, writeExact } from '../profiles/json/exact-json.ts';
import type { Query } from '../profiles/model/query.ts';
import { engineFields } from './engine-fields.ts';
import { EngineFileRedactor } from './engine-file.ts';
import type { FieldKind } from './field-kinds.ts';
import { findSites, type Site, type SiteSearch } from './text-sites.ts';

const uuidOrVersion =
  /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?:\d{1,3}(?:\.\d{1,3}){2}-?)?(?:\d{18}-[\da-f]{8})?)$/;

/** Redacts the JSON documents of one bundle, in place. Credentials were masked on the way in. */
export class Redactor {
  readonly #texts: TextRedactor;
  readonly #isActive: boolean;
  readonly #dropped = new Set<string>();

  constructor(redaction: Redaction, salt: string) {
    this.#texts = new TextRedactor(salt, redaction === 'identifiers');
    this.#isActive = redaction !== 'credentials';
  }

  redact(document: unknown, search?: SiteSearch): void {
    this.learn(document, search)();
  }

  /** Notes a document's literals and names. The result redacts it, by all that is known by then. */
  learn(document: unknown, search?: SiteSearch): () => void {
    if (!this.#isActive) return () => {};
    const sites = findSites(document, search);
    const embedded = sites.flatMap((site) => this.#learnSite(site) ?? []);
    return () => {
      for (const redactEmbedded of embedded) redactEmbedded();
      for (const site of sites) this.#redactSite(site);
    };
  }

  /** The same for an engine's own file. The result returns it, redacted. */
  learnEngineFile(document: unknown, { name }: Format): () => unknown {
    if (!this.#isActive) return () => document;
    const redactor = new EngineFileRedactor(
      this.#texts,
      engineFields[name] ?? new Map(),
      this.#dropped,
    );
    redactor.learn(document);
    return () => redactor.redact(document);
  }

  /** Redacts what a finding's summary may quote of a query. Its files must have been learned. */
  redactQuoted({ operators, failure }: Query): void {
    if (!this.#isActive) return;
    for (const operator of operators) {
      operator.name = this.#texts.enginesOwn(operator.name);
      operator.table &&= this.#texts.redact(operator.table, 'name');
    }
    if (!failure) return;
    failure.code &&= this.#texts.enginesOwn(failure.code);
    failure.message &&= this.#texts.redact(failure.message, 'prose');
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

  /** For JSON that a string holds, it returns the step that redacts that and writes it back. */
  #learnSite({ holder, key, kind }: Site): (() => void) | undefined {
    const text = holder[key];
    if (typeof text !== 'string' || text === '') return undefined;
    if (kind === 'sql' || kind === 'plan' || kind === 'name') this.#texts.learn(text, kind);
    if (kind !== 'json-plan' && kind !== 'json-options') return undefined;
    // In a list, so that a bare text is a site too.
    const wrapped = [parseOrKeep(text)];
    const redact = this.learn(wrapped, { kind: kind === 'json-plan' ? 'plan' : 'unknown' });
    return () => {
      redact();
      holder[key] = Buffer.concat([...writeExact(wrapped[0])]).toString();
    };
  }

  #redactSite({ holder, key, kind, isUnlisted }: Site): void {
    const value = holder[key];
    const shown =
      typeof value === 'string' ? value && this.#text(value, kind) : this.#other(value, kind);
    const name = isUnlisted ? this.#texts.redact(key, kind === 'plan' ? kind : 'prose') : key;
    if (name !== key) delete holder[key];
    holder[name] = shown;
    if (shown === undefined && kind === 'encoded') this.#dropped.add(name);
  }

  #text(text: string, kind: FieldKind): string | undefined {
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
        return text;
      case 'prose':
        return keepingMark(text, (start) => this.#texts.redact(start, kind));
      default:
        return this.#texts.redact(text, kind);
    }
  }

  #other(value: unknown, kind: FieldKind): unknown {
    const digits = digitsOf(value);
    // A plan has its literals in text. Its numbers are estimates.
    if (digits === undefined || kind === 'plan') return value;
    if (kind === 'encoded') return undefined;
    if (kind === 'data') return this.#texts.standIn('literal', digits);
    const shown = this.#texts.unlessLiteral(digits);
    return shown === digits ? value : shown;
  }
}

function parseOrKeep(json: string): unknown {
  try {
    return parseExact(Buffer.from(json));
  } catch {
    return json;
  }
}
