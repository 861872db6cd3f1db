import type { EngineView, GoneEngine } from '../../../shared/api/pool-schemas.ts';
import { pages } from '../../sdk/api.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table } from '../format.ts';
import { note, show } from '../terminal.ts';

export async function listEngines(options: ServerOptions & Input<'listEngines'>): Promise<void> {
  const { api } = await connect(options);
  const { user, group, state } = options;
  const engines: EngineView[] = [];
  const gone: GoneEngine[] = [];
  for await (const page of pages((cursor) => api.listEngines({ user, group, state, cursor }))) {
    engines.push(...page.engines);
    gone.push(...(page.gone ?? []));
  }
  show(options, { engines, gone }, () => {
    if (state === 'gone' && gone.length > 0) return goneInFull(gone);
    const rows = [...engines, ...gone.filter(hasFailed)];
    return rows.length > 0 ? engineTable(rows) : ['No engines.'];
  });
  if (gone.length > 0 && state !== 'gone' && !options.json) {
    note(`${gone.length} gone in the last 10 minutes. See why with --state gone.`);
  }
}

export async function drainEngine(engineId: string, options: ServerOptions & { force?: boolean }) {
  const { api } = await connect(options);
  show(options, await api.drainEngine({ engineId, force: options.force }), ({ state }) => [
    state === 'draining' ? 'It drains, and stops after its last session.' : 'It is told to stop.',
  ]);
}

function engineTable(engines: (EngineView | GoneEngine)[]): string[] {
  const hasWhy = engines.some((engine) => why(engine));
  return table(engines, {
    TENANT: ({ tenant }) => tenant,
    TYPE: ({ engineType }) => engineType,
    SLOT: ({ subdomain }) => subdomain,
    STATE: stateOf,
    SESSIONS: (engine) => (engine.state === 'gone' ? undefined : engine.sessions),
    AGE: (engine) => duration(engine.state === 'gone' ? engine.livedMs : engine.ageMs),
    ENDPOINT: (engine) => (engine.state === 'gone' ? undefined : excerpt(engine.endpoint)),
    ...(hasWhy && { WHY: (engine) => excerpt(why(engine), 160) }),
    ENGINE: ({ engineId }) => engineId,
  });
}

function stateOf(engine: EngineView | GoneEngine): string {
  if (engine.state === 'gone') return `gone (${whenGone(engine)})`;
  const { state, lock, warm } = engine;
  if (lock) return `${state} (${lock.owner}, ${duration(lock.expiresInMs)} left)`;
  return warm ? `${state} (warm)` : state;
}

function whenGone({ goneMs, nextTryInMs }: GoneEngine): string {
  const ago = `${duration(goneMs)} ago`;
  if (nextTryInMs === undefined) return ago;
  return `${ago}, next try ${nextTryInMs > 0 ? `in ${duration(nextTryInMs)}` : 'when asked'}`;
}

const causes: Record<GoneEngine['cause'], string> = {
  'launch-failed': 'Its launch failed.',
  crashed: 'It crashed.',
  unreachable: 'A session could not reach it.',
  'heartbeat-timeout': 'It fell silent.',
  replaced: 'It fell silent, and was replaced.',
  'drain-timeout': 'Its drain timed out.',
  unused: 'It had no sessions.',
  stopped: 'It stopped by itself.',
  admin: 'An admin ended it.',
};

const hasFailed = ({ cause }: GoneEngine) => !['unused', 'stopped', 'admin'].includes(cause);

function why(engine: EngineView | GoneEngine): string | undefined {
  return engine.state === 'gone' ? (engine.error ?? causes[engine.cause]) : engine.waitingFor;
}

/** An account of each, the latest last. */
function goneInFull(gone: GoneEngine[]): string[] {
  return gone
    .toSorted((a, b) => b.goneMs - a.goneMs)
    .flatMap((engine) => [
      '',
      `${engine.tenant} ${engine.engineType} ${engine.subdomain}: ${stateOf(engine)} ${engine.engineId}`,
      `  ${causes[engine.cause]}`,
      ...(engine.error?.split('\n') ?? []).map((line) => `  ${line}`),
      ...(engine.output?.split('\n') ?? []).map((line) => `  | ${line}`),
    ])
    .slice(1);
}
