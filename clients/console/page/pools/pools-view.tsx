import { useState } from 'preact/hooks';
import type { EngineView } from '../../../../shared/api/pool-schemas.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { fillPage } from '../fill-page.ts';
import { count, duration, plural } from '../format.ts';
import { Meter } from '../ui/meter.tsx';
import { useCursor } from '../ui/pager.tsx';
import { Empty, Loaded, State, toneOf } from '../ui/states.tsx';
import { useLive } from '../use-live.ts';
import { EngineDialog } from './engine-dialog.tsx';
import { tenantRows } from './tenants.ts';

const enginesInPage = 500;
const everyMs = 5000;
/** Load is drawn against the busiest engine, but one session never fills a bar. */
const minFullLoad = 4;

export function PoolsView({ viewer }: { viewer: Viewer }) {
  const { cursor, pager } = useCursor();
  const [search, setSearch] = useState('');
  const [opened, setOpened] = useState<EngineView>();
  const page = useLive(
    cursor ?? '',
    (options) =>
      fillPage(enginesInPage, cursor, async (at) => {
        const listed = await api.listEngines({ limit: enginesInPage, cursor: at }, options);
        return { rows: listed.engines, nextCursor: listed.nextCursor };
      }),
    everyMs,
  );
  const all = page.value?.rows ?? [];
  const engines = all.filter(({ tenant, engineType, subdomain, state }) =>
    `${tenant} ${engineType} ${subdomain} ${state}`.toLowerCase().includes(search.toLowerCase()),
  );

  return (
    <div class="stack">
      <header class="heading">
        <h1>Pools</h1>
        <span class="muted">{page.value && totals(all)}</span>
        {pager(page.value?.nextCursor)}
        <input
          type="search"
          aria-label="Filter engines"
          placeholder="Tenant, type, slot or state"
          onInput={(event) => setSearch(event.currentTarget.value.trim())}
        />
      </header>
      <section class="panel" aria-label="Engines">
        <Loaded live={page}>
          {() => {
            if (engines.length > 0) return <Grid engines={engines} onOpen={setOpened} />;
            if (all.length > 0) return <Empty title="No engine on this page matches" />;
            return (
              <Empty title={viewer.role === 'user' ? 'You have no engines' : 'No engine runs'}>
                An engine shows here from the moment that a session is told to launch it.
              </Empty>
            );
          }}
        </Loaded>
      </section>
      {opened && (
        <EngineDialog
          engine={all.find(({ engineId }) => engineId === opened.engineId) ?? opened}
          mayDrain={viewer.role === 'admin'}
          onClose={() => {
            setOpened(undefined);
            page.refresh();
          }}
        />
      )}
    </div>
  );
}

function Grid({ engines, onOpen }: { engines: EngineView[]; onOpen(engine: EngineView): void }) {
  const fullLoad = Math.max(minFullLoad, ...engines.map(({ sessions }) => sessions));
  return tenantRows(engines).map((row) => (
    <div class="tenant" key={row.key}>
      <div>
        <h2 class="clip" title={row.tenant}>
          {row.tenant}
        </h2>
        <small class="muted">
          {[row.shareLevel, row.engineType, row.host].filter(Boolean).join(' · ')}
        </small>
      </div>
      <div class="tiles">
        {row.engines.map((engine) => (
          <button type="button" key={engine.engineId} onClick={() => onOpen(engine)} data-stop>
            <span class="clip" title={engine.subdomain}>
              {engine.subdomain}
            </span>
            <State state={engine.state} />
            <Meter parts={{ [toneOf(engine.state)]: engine.sessions }} of={fullLoad} />
            <small class="muted">{plural(engine.sessions, 'session')}</small>
            <small class={engine.lastError ? 'bad' : 'muted'}>{timing(engine)}</small>
          </button>
        ))}
      </div>
    </div>
  ));
}

function timing({ state, ageMs, idleMs, drainEndsInMs, lastError }: EngineView): string {
  if (state === 'launching') return lastError ? 'after a failure' : `for ${duration(ageMs)}`;
  if (drainEndsInMs !== undefined) return `${duration(drainEndsInMs)} left`;
  return idleMs === undefined ? `up ${duration(ageMs)}` : `idle ${duration(idleMs)}`;
}

function totals(engines: EngineView[]): string {
  const states = ['launching', 'draining'].flatMap((state) => {
    const { length } = engines.filter((engine) => engine.state === state);
    return length > 0 ? [`${count(length)} ${state}`] : [];
  });
  const sessions = engines.reduce((sum, engine) => sum + engine.sessions, 0);
  return [plural(engines.length, 'engine'), ...states, plural(sessions, 'session')].join(' · ');
}
