import type { ComponentChildren } from 'preact';

export interface Column<Row> {
  /** Empty for a column of buttons or bars. */
  title: string;
  cell(row: Row): ComponentChildren;
  /** A number is in `rem`. Columns that have none share what is left. */
  width?: number | string;
  isNumber?: boolean;
  /** A sentence or SQL: it wraps, and has a whole line of a card. */
  isLong?: boolean;
}

/** The least room, in `rem`, in which a column with no width of its own can be read. */
const leastWidth = { short: 7, long: 13 };
/** The widest column, in `rem`, that fits one of a card's fields. A wider one takes two. */
const fieldWidth = 6.5;

/**
 * Its columns keep their widths as rows come and go, and a text that is cut off shows on hover.
 * Where they do not fit, each row becomes a card of labelled fields.
 */
export function Table<Row>(props: {
  rows: Row[];
  columns: (Column<Row> | false)[];
  keyOf(row: Row): string;
}) {
  const columns = props.columns.filter((column) => column !== false);
  const neededWidth = columns.reduce((sum, column) => sum + roomFor(column), 0);
  return (
    <div class="table" style={{ '--needed-width': `${neededWidth}rem` }}>
      <table>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <Heading key={index} column={column} />
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row) => (
            <tr key={props.keyOf(row)}>{columns.map((column) => cell(column, row))}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A row's button. A screen reader hears its label and then its subject, such as "job 17". */
export function RowButton(props: { label: string; subject: string; onClick(): void }) {
  const { label, subject, onClick } = props;
  return (
    <button type="button" class="small quiet" aria-label={`${label} ${subject}`} onClick={onClick}>
      {label}
    </button>
  );
}

function Heading<Row>({ column }: { column: Column<Row> }) {
  const { title, width } = column;
  const style = { width: typeof width === 'number' ? `${width}rem` : width };
  if (!title) return <td style={style} />;
  return (
    <th scope="col" class={classOf(column)} style={style}>
      {title}
    </th>
  );
}

function cell<Row>(column: Column<Row>, row: Row) {
  const content = column.cell(row);
  const title = typeof content === 'string' && !column.isNumber ? content : undefined;
  return (
    <td class={classOf(column)} data-label={column.title || undefined} title={title}>
      {content ?? (column.title && <span class="absent">–</span>)}
    </td>
  );
}

function roomFor<Row>({ width, isLong }: Column<Row>): number {
  return typeof width === 'number' ? width : leastWidth[isLong ? 'long' : 'short'];
}

function classOf<Row>(column: Column<Row>): string {
  if (column.isLong) return 'long';
  return `${column.isNumber ? 'number' : ''} ${roomFor(column) > fieldWidth ? 'double' : ''}`;
}
