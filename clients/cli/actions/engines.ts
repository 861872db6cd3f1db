import type {
  EngineView,
  GoneEngine,
  ListedEngine,
  SilentEngine,
} from '../../../shared/api/pool-schemas.ts';
import {
  endCauseWords,
  hasFailed,
  nextTry,
  silence,
} from '../../../shared/pools/engine-wording.ts';
import { pages } from '../../sdk/api.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table } from '../format.ts';
import { note, show } from '../terminal.ts';

export async function listEngines(options: ServerOptions & Input<'listEngines'>): Promise<void> {
  const { api } = await connect(options);
  const { user, group, state } = options;
  const engines: EngineView[] = [];
  const silent: SilentEngine[] = [];
  const gone: GoneEngine[] = [];
  for await (const page of pages((cursor) => api.listEngines({ user, group, state, cursor }))) {
    engines.push(...page.engines);
    silent.push(...(page.silent ?? []));
    gone.push(...(page.gone ?? []));
  }
  show(options, { engines, silent, gone }, () => {
    if (state === 'gone' && gone.length > 0) return goneInFull(gone);
    const rows = [...engines, ...silent, ...gone.filter(hasFailed)];
    return rows.length > 0 ? engineTable(rows) : ['No engines.'];
  });
  if (gone.length > 0 && state !== 'gone' && !options.json) {
    note(`${gone.length} gone in the last 10 minutes. See why with --state gone.`);
  }
}

export async function drainEngine(
  engineId: string,
  options: ServerOptions & Omit<Input<'drainEngine'>, 'engineId'>,
) {
  const { api } = await connect(options);
  const { force, ifLaunching } = options;
  show(options, await api.drainEngine({ engineId, force, ifLaunching }), ({ state }) => [
    state === 'draining' ? 'It drains, and stops after its last session.' : 'It is told to stop.',
  ]);
}

function engineTable(engines: ListedEngine[]): string[] {
  const hasWhy = engines.some((engine) => why(engine));
  return table(engines, {
    TENANT: ({ tenant }) => tenant,
    TYPE: ({ engineType }) => engineType,
    SLOT: ({ subdomain }) => subdomain,
    STATE: stateOf,
    SESSIONS: (engine) => ('sessions' in engine ? engine.sessions : undefined),
    AGE: (engine) => duration(engine.state === 'gone' ? engine.livedMs : engine.ageMs),
    ENDPOINT: (engine) => ('endpoint' in engine ? excerpt(engine.endpoint) : undefined),
    ...(hasWhy && { WHY: (engine) => excerpt(why(engine), 160) }),
    ENGINE: ({ engineId }) => engineId,
  });
}

function stateOf(engine: ListedEngine): string {
  if (engine.state === 'gone') return `gone (${whenGone(engine)})`;
  if (engine.state === 'silent') return engine.state;
  const { state, lock, warm } = engine;
  if (lock) return `${state} (${lock.owner}, ${duration(lock.expiresInMs)} left)`;
  return warm ? `${state} (warm)` : state;
}

function whenGone(engine: GoneEngine): string {
  const [ago, next] = [`${duration(engine.goneMs)} ago`, nextTry(engine)];
  return next ? `${ago}, next try ${next}` : ago;
}

function why(engine: ListedEngine): string | undefined {
  if (engine.state === 'gone') return engine.error ?? endCauseWords[engine.cause];
  return engine.state === 'silent' ? silence(engine) : engine.waitingFor;
}

/** An account of each, the latest last. */
function goneInFull(gone: GoneEngine[]): string[] {
  return gone
    .toSorted((a, b) => b.goneMs - a.goneMs)
    .flatMap((engine) => [
      '',
      `${engine.tenant} ${engine.engineType} ${engine.subdomain}: ${stateOf(engine)} ${engine.engineId}`,
      `  ${endCauseWords[engine.cause]}`,
      ...(engine.error?.split('\n') ?? []).map((line) => `  ${line}`),
      ...(engine.output?.split('\n') ?? []).map((line) => `  | ${line}`),
    ])
    .slice(1);
}
