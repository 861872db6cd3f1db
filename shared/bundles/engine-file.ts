import { isStatement } from '../masking/literals/sql-literals.ts';
import type { TextRedactor } from '../masking/literals/text-redactor.ts';
import { isKnownWord } from '../masking/literals/vocabulary.ts';
import { digitsOf, isObject, type JsonObject, writeExact } from '../profiles/json/exact-json.ts';
import { embeddedIn } from '../profiles/json/fields.ts';
import type { EngineField } from './engine-fields.ts';

/** A field that is not listed has no kind. */
type Kind = EngineField | undefined;

/** A duration or a size as Trino writes it, or a figure that JSON has no number for. */
const measure = /^(?:\d{1,20}(?:\.\d{1,3})?(?:[num]?s|[mhd]|[kMGTP]?B)|NaN|-?Infinity)$/;
const ownForms = new RegExp(
  `^(?:${[
    String.raw`\d{8}_\d{6}_\d{5}_[a-z\d]{5}(?:\.\d{1,6}){0,4}`,
    String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`,
    String.raw`\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)`,
    String.raw`\d{1,6}(?:\.\d{1,3}){0,2}|\[[\d, ]{0,60}\]`,
    String.raw`(?:local-|app-|application_)\d{13,14}(?:[-_]\d{4,6})?`,
    String.raw`A[A-Za-z\d+/]{40,}={0,2}`,
  ].join('|')})$`,
);
const fieldName =
  /^(?:[a-z]+(?:[A-Z][a-z]*)+|[A-Z][A-Za-z/-]*(?: [A-Za-z()/]+)+|p?\d{1,6}|df_\d{1,6})$/;
/** The settings that an engine defines. A program may keep anything in one of its own. */
const enginesSetting =
  /^(?:\w+$|spark\.(?:sql|executor|driver|memory|shuffle|dynamicAllocation|default|task|scheduler)\.)/;
const plainSetting =
  /^(?:true|false|on|off|-?\d{1,10}(?:\.\d{1,3})? ?(?:[kmgt]b?|ms|s|min|h)?|[A-Z_]{3,30})$/i;

/**
 * Redacts an engine's own file so that it stays valid in its format: the fields keep their names and
 * their types, and the engine's own words, ids and figures stay.
 */
export class EngineFileRedactor {
  readonly #texts: TextRedactor;
  readonly #fields: Map<string, EngineField>;
  readonly #dropped: Set<string>;
  /** Most of a large file is the same few texts, over and over. */
  readonly #shown = new Map<Kind, Map<string, string>>();

  constructor(texts: TextRedactor, fields: Map<string, EngineField>, dropped: Set<string>) {
    this.#texts = texts;
    this.#fields = fields;
    this.#dropped = dropped;
  }

  /** Notes the literals and names of the file, for wherever they recur. */
  learn(value: unknown, kind?: Kind, seen = new Set<string>()): void {
    if (Array.isArray(value)) for (const item of value) this.learn(item, kind, seen);
    else if (isObject(value)) {
      for (const key in value) this.learn(value[key], this.#kindOf(key, kind), seen);
    } else if (typeof value !== 'string') return;
    else if (kind === 'json') this.learn(embeddedIn(value), undefined, seen);
    else if (kind === 'description') this.learn(value, isStatement(value) ? 'sql' : 'prose', seen);
    else if ((kind === 'sql' || kind === 'plan' || kind === 'name') && !seen.has(value)) {
      seen.add(value);
      this.#texts.learn(value, kind);
    }
  }

  /** It changes objects and lists in place. */
  redact(value: unknown, kind?: Kind): unknown {
    if (typeof value === 'string') return value && this.#text(value, kind);
    if (Array.isArray(value))
      return kind === 'emptied' ? [] : value.map((item) => this.redact(item, kind));
    if (isObject(value)) return kind === 'emptied' ? {} : this.#object(value, kind);
    const digits = kind === 'opaque' || kind === 'plan' ? digitsOf(value) : undefined;
    if (digits === undefined) return value;
    return kind === 'plan' && this.#texts.unlessLiteral(digits) === digits ? value : 0;
  }

  #kindOf(key: string, outer: Kind): Kind {
    if (outer === 'emptied' || (outer === 'opaque' && key !== '@type')) return outer;
    const listed = this.#fields.get(key);
    if (outer === 'name' && key === 'name') return outer;
    if (outer === 'settings') return key.includes('.') && listed ? listed : outer;
    // Within a plan, `source` is a node and `name` may be a column's.
    if (outer === 'plan')
      return listed === 'prose' || listed === 'name' || !listed ? outer : listed;
    return listed;
  }

  #object(object: JsonObject, outer: Kind): JsonObject {
    for (const key of Object.keys(object)) {
      const value = object[key];
      const kind = this.#kindOf(key, outer);
      if (kind === 'emptied') this.#dropped.add(key);
      const isSetting = kind === 'settings' && outer === kind && !isObject(value);
      const shown = isSetting ? this.#setting(key, String(value)) : this.redact(value, kind);
      const name = this.#key(key, outer);
      if (name !== key) delete object[key];
      object[name] = shown;
    }
    return object;
  }

  #key(key: string, outer: Kind): string {
    if (outer === 'opaque' && key !== '@type') return this.#text(key, 'plan');
    if (outer === 'settings' && !this.#fields.has(key)) {
      return enginesSetting.test(key) ? this.#text(key, 'own') : this.#text(key, 'prose');
    }
    if (this.#fields.has(key) || fieldName.test(key)) return key;
    // A key that the query does not know is a field that a later version of the engine has added.
    const isField =
      isKnownWord(key) || (/^[a-z_]{1,40}$/i.test(key) && !this.#texts.isOfQuery(key));
    return isField ? key : this.#text(key, 'plan');
  }

  #setting(name: string, value: string): string {
    const isPlain =
      enginesSetting.test(name) &&
      plainSetting.test(value) &&
      (!/^[a-z]/i.test(value) || isKnownWord(value));
    return isPlain ? this.#texts.unlessLiteral(value) : value && this.#texts.standIn('text', value);
  }

  #text(text: string, kind: Kind): string {
    if (kind === 'json') return this.#embedded(text);
    const known = this.#shown.get(kind) ?? new Map<string, string>();
    this.#shown.set(kind, known);
    const shown = known.get(text) ?? this.#newText(text, kind);
    known.set(text, shown);
    return shown;
  }

  #newText(text: string, kind: Exclude<Kind, 'json'>): string {
    switch (kind) {
      case undefined:
      case 'emptied':
      case 'settings':
        return measure.test(text) ? text : this.#texts.standIn('text', text);
      case 'count':
        return /^-?\d{1,19}$/.test(text) ? text : this.#texts.standIn('text', text);
      case 'own':
        return ownForms.test(text) ? text : this.#texts.enginesOwn(text);
      case 'opaque':
        return this.#texts.redact(text, 'plan');
      case 'description':
        return this.#texts.redact(text, isStatement(text) ? 'sql' : 'prose');
      default:
        return this.#texts.redact(text, kind);
    }
  }

  #embedded(json: string): string {
    const value = embeddedIn(json);
    if (typeof value !== 'object') return this.#texts.standIn('text', json);
    return Buffer.concat([...writeExact(this.redact(value))]).toString();
  }
}
