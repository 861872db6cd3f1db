/**
 * A piece of a DynamoDB expression, written as it reads: ``expr`size(#entries) < ${limit}` ``.
 *
 * `#name` is the attribute of that name. An interpolated value is sent as a value, and never as
 * expression text; another expression is spliced in.
 */
export function expr(text: readonly string[], ...parts: unknown[]): Expression {
  return new Expression(text, parts);
}

export class Expression {
  constructor(
    readonly text: readonly string[],
    readonly parts: unknown[],
  ) {}
}

class AttributeName {
  constructor(readonly name: string) {}
}

/** An attribute, or a key of a map, whose name is only known at run time. */
export function attribute(name: string): Expression {
  return expr`${new AttributeName(name)}`;
}

/** Holds when every clause does. A clause with `OR` in it brings its own parentheses. */
export function all(...clauses: Expression[]): Expression {
  return join(clauses, ' AND ');
}

/** Holds if an attribute has this value, or is absent if that is `undefined`. */
export function isAsSeen(path: Expression, value: unknown): Expression {
  return value === undefined ? expr`attribute_not_exists(${path})` : expr`${path} = ${value}`;
}

/**
 * What a write requires: ``condition('gate.append', { hasRoom, isNew })``. Every clause must hold.
 *
 * The label travels with the request, so that a test can stall or fail that very write. The clauses'
 * names let the simulation take one away, to show that it is needed.
 */
export function condition(label: string, clauses: Clauses): Condition {
  return new Condition(label, clauses);
}

type Clauses = Record<string, Expression | Expression[]>;

export class Condition extends Expression {
  constructor(
    readonly label: string,
    readonly clauses: Clauses,
  ) {
    const { text, parts } = all(...Object.values(clauses).flat());
    super(text, parts);
  }
}

/** The clauses of an update, by verb. */
export interface Changes {
  set?: Expression[];
  remove?: Expression[];
  add?: Expression[];
  delete?: Expression[];
}

export function updateExpression(changes: Changes): Expression {
  const sections = (['set', 'remove', 'add', 'delete'] as const).flatMap((verb) => {
    const clauses = changes[verb] ?? [];
    return clauses.length > 0 ? [expr([`${verb.toUpperCase()} `, ''], join(clauses, ', '))] : [];
  });
  return join(sections, ' ');
}

function join(parts: Expression[], separator: string): Expression {
  return expr(['', ...parts.slice(1).map(() => separator), ''], ...parts);
}

/** DynamoDB's limit. The embedded store does not enforce it, so a breach would only show on AWS. */
const maxExpressionLength = 4096;

/** Turns the expressions of one request into text, and collects their placeholders. */
export class Placeholders {
  readonly names: Record<string, string> = {};
  readonly values: Record<string, unknown> = {};
  #count = 0;

  render(expression: Expression): string {
    const text = this.#part(expression);
    if (text.length > maxExpressionLength) {
      throw new RangeError(`An expression of ${text.length} bytes is past DynamoDB's limit.`);
    }
    for (const [placeholder, name = ''] of text.matchAll(/#([a-zA-Z]\w*)/g)) {
      this.names[placeholder] = name;
    }
    return text;
  }

  #part(part: unknown): string {
    if (part instanceof Expression) {
      return part.text.reduce((sum, text, i) => sum + this.#part(part.parts[i - 1]) + text);
    }
    if (part instanceof AttributeName) {
      this.names[`#${this.#count}`] = part.name;
      return `#${this.#count++}`;
    }
    this.values[`:${this.#count}`] = part;
    return `:${this.#count++}`;
  }
}
