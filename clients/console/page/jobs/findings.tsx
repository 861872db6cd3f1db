import type { Diagnosis, Finding } from '../../../../shared/api/finding.ts';
import type { OperatorOutline } from '../../../../shared/api/outline.ts';
import { duration } from '../format.ts';
import { Empty } from '../ui/states.tsx';

export function Findings(
  props: Diagnosis & {
    /** Those that the plan shows, to which a finding can link. */
    operators: OperatorOutline[] | undefined;
    onSeek(operator: { id: string }): void;
  },
) {
  const { findings, cannotJudge, operators, onSeek } = props;
  const unjudged = cannotJudge && <Empty title="Not judged">{cannotJudge}</Empty>;
  if (findings.length === 0) return unjudged || <Empty title="No lost time was found" />;
  return (
    <>
      <ol class="findings">
        {findings.map(({ kind, operator, timeLostMs, summary, advice, node }) => {
          const shown = operators?.find(({ id }) => id === operator);
          return (
            <li key={`${kind} ${operator}`}>
              <FindingTag kind={kind} />
              <b class="number">{duration(timeLostMs)}</b>
              <div>
                {summary} {node && <span class="muted">On {node}. </span>}
                {shown && (
                  <button
                    type="button"
                    class="link"
                    aria-label={`Show in the plan: ${kind} of ${shown.name} ${shown.id}`}
                    onClick={() => onSeek({ id: shown.id })}
                  >
                    Show in the plan
                  </button>
                )}
                <p class="muted">{advice}</p>
              </div>
            </li>
          );
        })}
      </ol>
      {unjudged}
    </>
  );
}

export function FindingTag({ kind }: Pick<Finding, 'kind'>) {
  const isFailure = kind === 'failure' || kind === 'out-of-memory';
  return <span class={`tag finding ${isFailure ? 'bad' : 'warn'}`}>{kind}</span>;
}
