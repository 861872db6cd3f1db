import type { EngineView, ListedEngine } from '../../../../shared/api/pool-schemas.ts';
import { nextTry } from '../../../../shared/pools/engine-wording.ts';
import { count, duration, ifAny, shortName } from '../format.ts';
import { Facts } from '../ui/facts.tsx';
import { State } from '../ui/states.tsx';
import { isLost, type LostEngine, stateOf, whyLost } from './listed-engines.ts';

/** All that is known of an engine, with nothing shortened. */
export function EngineFacts({ engine }: { engine: ListedEngine }) {
  const facts = {
    State: <State state={stateOf(engine)} />,
    ...(isLost(engine) ? lostFacts(engine) : runningFacts(engine)),
    Tenant: engine.tenant,
    Type: [engine.engineType, engine.shareLevel, engine.host].filter(Boolean).join(' · '),
    'Launched by': engine.user === engine.tenant ? undefined : engine.user,
    Id: engine.engineId,
  };
  return (
    <>
      <Facts class="list" facts={facts} />
      {!isLost(engine) && <Facts class="list" facts={Object.entries(engine.attributes)} />}
      {engine.state === 'gone' && engine.output && (
        <figure>
          <figcaption class="muted">The end of its output</figcaption>
          <pre class="engine-output">{engine.output}</pre>
        </figure>
      )}
    </>
  );
}

const withLineBreaks = (text: string | undefined) =>
  text && <span class="engine-error">{text}</span>;

function runningFacts(engine: EngineView) {
  const warmth = engine.warm ? ', which keeps it warm while it is idle' : '';
  return {
    'Waiting for': engine.waitingFor,
    Sessions: count(engine.sessions),
    Endpoint: engine.endpoint,
    Managed: engine.managed && `By a launcher${warmth}`,
    Age: duration(engine.ageMs),
    Startup: ifAny(engine.startupMs, duration),
    'Idle for': ifAny(engine.idleMs, duration),
    'Drain ends in': ifAny(engine.drainEndsInMs, duration),
    Lock: ifAny(
      engine.lock,
      (lock) => `${shortName(lock.owner)}, for ${duration(lock.expiresInMs)} more`,
    ),
    'Last error': withLineBreaks(engine.lastError),
    Name: engine.engineName,
  };
}

function lostFacts(engine: LostEngine) {
  if (engine.state === 'silent') return { Why: whyLost(engine), Age: duration(engine.ageMs) };
  return {
    Why: whyLost(engine),
    Error: withLineBreaks(engine.error),
    Went: `${duration(engine.goneMs)} ago, after ${duration(engine.livedMs)}`,
    'Next try': nextTry(engine),
  };
}
