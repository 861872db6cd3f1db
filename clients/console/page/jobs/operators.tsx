import type { Finding } from '../../../../shared/api/finding.ts';
import type { Outline } from '../../../../shared/api/outline.ts';
import { count, plural } from '../format.ts';
import { Panel } from '../ui/panel.tsx';
import { figures, OperatorRow } from './operator-row.tsx';
import { type Layout, layouts } from './plan-rows.ts';
import { usePlanTree } from './use-plan-tree.ts';

/** The plan as a tree, in which each operator stands above those that feed it. */
export function Operators(props: {
  outline: Outline;
  findings: Finding[];
  sought: { id: string } | undefined;
}) {
  const { outline, findings, sought } = props;
  const { engine, operators, operatorCount, operatorsMs, cannotJudge } = outline;
  const tree = usePlanTree(operators, sought);
  // Only the depths on this page take room, so that a deep plan fits any screen.
  const depths = [...new Set(tree.page.map(({ depth }) => depth))].sort((a, b) => a - b);
  const switches = (Object.keys(layouts) as Layout[]).map((layout) => (
    <button
      key={layout}
      type="button"
      class="small"
      aria-pressed={layout === tree.layout}
      onClick={() => tree.setLayout(layout)}
    >
      {layouts[layout]}
    </button>
  ));
  return (
    <Panel
      title="Operators"
      note={`${count(operatorCount)} in ${engine}'s plan`}
      tools={!cannotJudge && <div class="plan-layouts">{switches}</div>}
    >
      {cannotJudge && <p class="notice warn">{cannotJudge}</p>}
      {operators.length < operatorCount && (
        <p class="notice warn">
          This plan is cut: it shows the slowest {count(operators.length)} of its{' '}
          {plural(operatorCount, 'operator')}. A support bundle has them all.
        </p>
      )}
      <div class="plan" style={{ '--levels': String(depths.length) }}>
        <div class="operator titles" aria-hidden="true">
          <span>Operator</span>
          <span class="time">Time on its slowest thread</span>
          <span class="amounts">
            {figures.map(({ title }) => (
              <span key={title}>{title}</span>
            ))}
          </span>
        </div>
        {tree.before > 0 && (
          <button type="button" class="more" onClick={tree.turnBack}>
            {plural(tree.before, 'operator')} above
          </button>
        )}
        <div role="tree" aria-label="Plan" ref={tree.element}>
          {tree.page.map((row) => (
            <OperatorRow
              key={row.operator.id}
              {...{ row, tree, operatorsMs }}
              level={depths.indexOf(row.depth)}
              findings={findings.filter(({ operator }) => operator === row.operator.id)}
            />
          ))}
        </div>
        {tree.after > 0 && (
          <button type="button" class="more" onClick={tree.turnForward}>
            {plural(tree.after, 'operator')} below
          </button>
        )}
      </div>
      <p class="plan-key muted">
        {!cannotJudge && 'The costly path is tinted: its times add up to the most. '}
        {engine === 'Spark' &&
          'Spark times whole tasks, so each counts for its weightiest operator. '}
        Click an operator, or press Enter, for all that is known of it. The arrow keys move and
        fold.
      </p>
    </Panel>
  );
}
