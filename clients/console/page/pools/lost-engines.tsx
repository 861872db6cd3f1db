import { nextTry } from '../../../../shared/pools/engine-wording.ts';
import { duration } from '../format.ts';
import { useSlice } from '../ui/pager.tsx';
import { Panel } from '../ui/panel.tsx';
import { State } from '../ui/states.tsx';
import { RowButton } from '../ui/table.tsx';
import { UserName } from '../ui/user-name.tsx';
import { engineTitle, type LostEngine, openEngine, stateOf, whyLost } from './listed-engines.ts';

const enginesInPage = 10;
const linesOfOutput = 4;

const agoMs = (engine: LostEngine) => (engine.state === 'gone' ? engine.goneMs : engine.overdueMs);
const wasLetGo = (engine: LostEngine) => Number(stateOf(engine) === 'gone');

/** Engines that are silent or have gone: the faults first, and then the latest. */
export function LostEngines({ engines }: { engines: LostEngine[] }) {
  const sorted = engines.toSorted((a, b) => wasLetGo(a) - wasLetGo(b) || agoMs(a) - agoMs(b));
  const { rows, pager } = useSlice(sorted, enginesInPage, 'lost');
  return (
    <Panel title="Out of service" note="Silent, or gone in the last 10 minutes" tools={pager}>
      <ul>
        {rows.map((engine) => (
          <Lost key={engine.engineId} engine={engine} />
        ))}
      </ul>
    </Panel>
  );
}

function Lost({ engine }: { engine: LostEngine }) {
  const gone = engine.state === 'gone' ? engine : undefined;
  const next = gone && nextTry(gone);
  const lines = gone?.output?.trimEnd().split('\n') ?? [];
  const end = lines.length > linesOfOutput ? ['…', ...lines.slice(-linesOfOutput)] : lines;
  return (
    <li class="tenant">
      <div>
        <b>
          <UserName user={engine.tenant} />
        </b>
        <p>
          <small class="muted">
            {[engine.engineType, engine.host, engine.subdomain].filter(Boolean).join(' · ')}
          </small>
        </p>
      </div>
      <div class="lost">
        <p>
          <State state={stateOf(engine)} /> {whyLost(engine)}{' '}
          {gone && <span class="muted">It went {duration(gone.goneMs)} ago.</span>}{' '}
          {next && <b>Next try {next}.</b>}
        </p>
        <RowButton
          label="Open"
          subject={`${engineTitle(engine)}, ${engine.engineId.slice(-6)}`}
          onClick={() => openEngine(engine.engineId)}
        />
        {gone?.error && <p class="engine-error">{gone.error}</p>}
        {end.length > 0 && <pre class="engine-output">{end.join('\n')}</pre>}
      </div>
    </li>
  );
}
