import type { EngineView } from '../../../../shared/api/pool-schemas.ts';
import { duration, plural } from '../format.ts';
import { Meter } from '../ui/meter.tsx';
import { State, toneOf } from '../ui/states.tsx';
import { UserName } from '../ui/user-name.tsx';
import { openEngine, poolTitle, traitsOf } from './listed-engines.ts';
import { tenantRows } from './tenants.ts';

/** Load is drawn against the busiest engine, but one session never fills a bar. */
const minFullLoad = 4;

/** A row for each tenant, and a tile for each of its engines. */
export function EngineGrid({ engines }: { engines: EngineView[] }) {
  const fullLoad = Math.max(minFullLoad, ...engines.map(({ sessions }) => sessions));
  return tenantRows(engines).map((row) => (
    <div class="tenant" key={row.key}>
      <div>
        <h2>
          <UserName user={row.tenant} />
        </h2>
        <small class="muted">
          {[row.shareLevel, row.engineType, row.host].filter(Boolean).join(' · ')}
        </small>
      </div>
      <div class="tiles">
        {row.engines.map((engine) => (
          <Tile key={engine.engineId} engine={engine} fullLoad={fullLoad} />
        ))}
      </div>
    </div>
  ));
}

function Tile({ engine, fullLoad }: { engine: EngineView; fullLoad: number }) {
  const { subdomain, state, sessions, lastError, waitingFor } = engine;
  const load = [plural(sessions, 'session'), ...traitsOf(engine)].join(' · ');
  return (
    <button type="button" onClick={() => openEngine(engine.engineId)} data-stop>
      <span class="unseen">{poolTitle(engine)} </span>
      <span class="clip" title={subdomain}>
        {subdomain}
      </span>
      <State state={state} />
      <Meter parts={{ [toneOf(state)]: sessions }} of={fullLoad} />
      <small class="muted">{load}</small>
      <small class={`timing ${lastError ? 'bad' : 'muted'}`}>{timing(engine)}</small>
      {waitingFor && <small class="waiting-for">{waitingFor}</small>}
    </button>
  );
}

function timing({ state, ageMs, idleMs, drainEndsInMs, lastError }: EngineView): string {
  if (state === 'launching') return lastError ? 'after a failure' : `for ${duration(ageMs)}`;
  if (drainEndsInMs !== undefined) return `${duration(drainEndsInMs)} left`;
  return idleMs === undefined ? `up ${duration(ageMs)}` : `idle ${duration(idleMs)}`;
}
