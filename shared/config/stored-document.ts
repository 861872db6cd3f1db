import { Problem } from '../core/problem.ts';
import { type Config, documentSchema } from './config.ts';
import { unpackConfig } from './packed-config.ts';
import { ruleSchema } from './rule.ts';

/** A document as it was read from the table, where a later release may have put it. */
export interface StoredDocument {
  /** What this release understands, and obeys. */
  config: Config;
  /** Present if there is more to the document than that. */
  later?: {
    /** The whole document, to show to admins. */
    whole: Config;
    /** The paths of the settings and rules that are not in `config`. */
    ignored: string[];
  };
}

type Branch = Record<PropertyKey, unknown>;

/**
 * Reads a stored document, without the settings that this release does not know. A rule whose condition
 * it cannot read is left out whole, since the rest of that condition would match too much.
 */
export function readDocument(packed: Uint8Array): StoredDocument {
  const document = unpackConfig(packed) as Config;
  const { data, error } = documentSchema.safeParse(document);
  if (data) return { config: data };

  const ignored: string[] = [];
  for (const issue of error.issues) {
    const [section, , field] = issue.path;
    if (issue.code !== 'unrecognized_keys' || (section === 'rules' && field === 'when')) continue;
    const parent = issue.path.reduce((branch, key) => branch[key] as Branch, document as Branch);
    for (const key of issue.keys) {
      delete parent[key];
      ignored.push([...issue.path, key].join('.'));
    }
  }
  const rules = document.rules?.filter((rule, index) => {
    const { success } = ruleSchema.safeParse(rule);
    if (!success) ignored.push(`rules.${index}`);
    return success;
  });
  const config = parseKnown({ ...document, rules });
  return { config, later: { whole: { ...config, ...(unpackConfig(packed) as Config) }, ignored } };
}

/** All that a document says, including what this release ignores. */
export function wholeDocument({ config, later }: StoredDocument): Config {
  return later?.whole ?? config;
}

/** A known setting with a new kind of value is not ignored: its default may allow what it forbids. */
function parseKnown(document: unknown): Config {
  const { data, error } = documentSchema.safeParse(document);
  if (data) return data;
  const setting = error.issues[0]?.path.join('.');
  throw new Problem(
    'newer-format',
    `A later release of Sluice gave ${setting} a value that this one cannot obey. Deploy that release.`,
  );
}
