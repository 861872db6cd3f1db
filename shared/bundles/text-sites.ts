import { digitsOf, isObject, type JsonObject } from '../profiles/json/exact-json.ts';
import { type FieldKind, fieldKinds } from './field-kinds.ts';

/** A place in a document that may hold a user's text or number. Most of a profile has none. */
export interface Site {
  holder: JsonObject;
  key: string;
  /** Of the value there. */
  kind: FieldKind;
  /** Whether the key is not one of Dremio's or Sluice's, and so is text itself. */
  isUnlisted: boolean;
}

export interface SiteSearch {
  /** What holds for the whole document. By default its fields say what they hold. */
  kind?: FieldKind;
  /** The fields of a document of Sluice's own that hold nothing of a user's. */
  trusted?: ReadonlySet<string>;
}

/** Every site of a document, with inner ones before the field that holds them. */
export function findSites(
  document: unknown,
  { kind = 'unknown', trusted }: SiteSearch = {},
): Site[] {
  const sites: Site[] = [];

  /** Searches below a value, and says whether it is a text or a number itself. */
  function visit(value: unknown, outer: FieldKind): boolean {
    if (Array.isArray(value)) searchList(value, outer);
    else if (isObject(value)) searchFields(value, outer);
    else return typeof value === 'string' || digitsOf(value) !== undefined;
    return false;
  }

  function searchList(list: unknown[], kind: FieldKind): void {
    for (let index = 0; index < list.length; index++) {
      if (!visit(list[index], kind)) continue;
      sites.push({
        holder: list as object as JsonObject,
        key: `${index}`,
        kind,
        isUnlisted: false,
      });
    }
  }

  function searchFields(holder: JsonObject, outer: FieldKind): void {
    // Below these, the names of fields are not Dremio's, and say nothing of what they hold.
    const isFreeForm = outer === 'data' || outer === 'plan' || outer === 'encoded';
    for (const key in holder) {
      const value = holder[key];
      const listed = isFreeForm ? undefined : fieldKinds.get(key);
      if (listed === 'unknown' && typeof value === 'number') continue;
      if (!isFreeForm && trusted?.has(key)) continue;
      const isNameOfOuter = key === 'name' && outer === 'name';
      const kind = isFreeForm || isNameOfOuter ? outer : (listed ?? 'unknown');
      // A listed field's number may be too long for a double, as an id is.
      const isSite = visit(value, kind) && (listed !== 'unknown' || typeof value === 'string');
      if (isSite || !listed) sites.push({ holder, key, kind, isUnlisted: !listed });
    }
  }

  visit(document, kind);
  return sites;
}
