import type { EngineView, ListedEngine } from '../../../../shared/api/pool-schemas.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { fillPage } from '../fill-page.ts';
import { count, plural } from '../format.ts';
import { href, setQuery, useRoute } from '../route.ts';
import { useCursor } from '../ui/pager.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useLive } from '../use-live.ts';
import { EngineDialog } from './engine-dialog.tsx';
import { EngineGrid } from './engine-grid.tsx';
import { allIn, engineTitle, isLost, openEngine, stateOf, traitsOf } from './listed-engines.ts';
import { LostEngines } from './lost-engines.tsx';

const enginesInPage = 500;
const everyMs = 5000;

export function PoolsView({ viewer }: { viewer: Viewer }) {
  const { cursor, pager } = useCursor();
  const { filter = '', engine: openId } = useRoute().query;
  const page = useLive(
    cursor ?? '',
    (options) =>
      fillPage(enginesInPage, cursor, async (at) => {
        const listed = await api.listEngines({ limit: enginesInPage, cursor: at }, options);
        return { rows: allIn(listed), nextCursor: listed.nextCursor };
      }),
    everyMs,
  );
  const all = page.value?.rows ?? [];
  const matching = all.filter((engine) => matches(engine, filter));
  const [engines, lost] = [inService(matching), matching.filter(isLost)];

  return (
    <div class="stack">
      <header class="heading">
        <h1>Pools</h1>
        <span class="muted">{page.value && <Totals engines={all} />}</span>
        {pager(page.value?.nextCursor)}
        <input
          type="search"
          aria-label="Filter engines"
          placeholder="Tenant, type, slot or state"
          value={filter}
          onInput={({ currentTarget: { value } }) =>
            setQuery({ filter: value, lost: undefined }, { replaces: true, keepsPage: true })
          }
        />
      </header>
      <section class="panel" aria-label="Engines">
        <Loaded live={page}>
          {() => {
            if (engines.length > 0) return <EngineGrid engines={engines} />;
            if (inService(all).length > 0)
              return <Empty title="No running engine on this page matches" />;
            return (
              <Empty title={viewer.role === 'user' ? 'You have no engines' : 'No engine runs'}>
                An engine shows here from the moment that a session is told to launch it.
              </Empty>
            );
          }}
        </Loaded>
      </section>
      {lost.length > 0 && <LostEngines engines={lost} />}
      {openId && (
        <EngineDialog
          key={openId}
          engineId={openId}
          listed={all.find(({ engineId }) => engineId === openId)}
          mayDrain={viewer.role === 'admin'}
          onClose={() => {
            openEngine(undefined);
            page.refresh();
          }}
        />
      )}
    </div>
  );
}

const inService = (all: ListedEngine[]) => all.filter((each): each is EngineView => !isLost(each));

function matches(engine: ListedEngine, filter: string): boolean {
  const words = [engineTitle(engine), engine.state, stateOf(engine), ...traitsOf(engine)];
  const text = words.join(' ').toLowerCase();
  return filter
    .toLowerCase()
    .split(' ')
    .every((word) => text.includes(word));
}

function Totals({ engines }: { engines: ListedEngine[] }) {
  const { query } = useRoute();
  const running = inService(engines);
  const sessions = running.reduce((sum, engine) => sum + engine.sessions, 0);
  const states = ['launching', 'draining', 'silent', 'failed'].map((state) => {
    const { length } = engines.filter((engine) => stateOf(engine) === state);
    const address = href('pools', undefined, { ...query, filter: state, lost: undefined });
    return (
      length > 0 && (
        <span key={state}>
          {' · '}
          <a class="pool-total" href={address}>
            {count(length)} {state}
          </a>
        </span>
      )
    );
  });
  return (
    <>
      {plural(running.length, 'engine')} · {plural(sessions, 'session')}
      {states}
    </>
  );
}
