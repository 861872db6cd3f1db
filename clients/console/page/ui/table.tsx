import type { ComponentChildren } from 'preact';

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** A number is in `rem`. Columns that have none share what is left. */
  width?: number | string;
  isNumber?: boolean;
  /** Whether a narrow screen leaves it out. */
  isExtra?: boolean;
}

/** Its columns keep their widths as rows come and go. A text that is cut off shows on hover. */
export function Table<Row>(props: {
  rows: Row[];
  columns: (Column<Row> | false)[];
  keyOf(row: Row): string;
}) {
  const columns = props.columns.filter((column) => column !== false);
  const classOf = ({ isNumber, isExtra }: Column<Row>) =>
    `${isNumber ? 'number' : ''} ${isExtra ? 'roomy' : ''}`;
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th
              key={column.title}
              scope="col"
              class={classOf(column)}
              style={{
                width: typeof column.width === 'number' ? `${column.width}rem` : column.width,
              }}
            >
              {column.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.rows.map((row) => (
          <tr key={props.keyOf(row)}>
            {columns.map((column) => {
              const content = column.cell(row);
              const title = typeof content === 'string' && !column.isNumber ? content : undefined;
              return (
                <td key={column.title} class={classOf(column)} title={title}>
                  {content ?? <span class="absent">–</span>}
                </td>
              );
            })}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
