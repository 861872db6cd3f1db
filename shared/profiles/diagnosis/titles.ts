import { isJoin, type Operator, type Query } from '../model/query.ts';

/** A sentence names this many tables, and says whether there are more. */
const maxNamed = 3;

/** Names a query's operators for people, as in "InnerJoin of orders and customer". */
export class Titles {
  readonly #tables = new Map<Operator, string[]>();
  readonly #showsIds: boolean;

  constructor({ engine, operators }: Query) {
    // Only Dremio's own console shows an operator by this id.
    this.#showsIds = engine === 'dremio';
    for (const operator of operators) if (operator.table) this.#addTable(operator, operator.table);
  }

  /** The first few tables that an operator reads, itself or through its children. */
  tablesOf(operator: Operator): string[] {
    return this.#tables.get(operator)?.slice(0, maxNamed) ?? [];
  }

  of(operator: Operator): string {
    const name = this.#showsIds ? `${operator.name} ${operator.id}` : operator.name;
    if (operator.table) return `${name} of ${operator.table}`;
    const tables = this.#tables
      .get(operator)
      ?.map((table, index) => (index < maxNamed ? table : 'others'));
    if (!tables) return name;
    return `${name} ${isJoin(operator) ? 'of' : 'over'} ${new Intl.ListFormat('en-GB').format(tables)}`;
  }

  #addTable(reader: Operator, table: string): void {
    for (let above: Operator | undefined = reader; above; above = above.parent) {
      const tables = this.#tables.get(above) ?? [];
      if (tables.length > maxNamed || tables.includes(table)) return;
      this.#tables.set(above, [...tables, table]);
    }
  }
}
