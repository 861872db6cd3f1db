import type { EngineView } from '../../../shared/api/pool-schemas.ts';
import { pages } from '../../sdk/api.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table } from '../format.ts';
import { show } from '../terminal.ts';

export async function listEngines(options: ServerOptions & Input<'listEngines'>): Promise<void> {
  const { api } = await connect(options);
  const { user, group, state } = options;
  const engines: EngineView[] = [];
  for await (const page of pages((cursor) => api.listEngines({ user, group, state, cursor }))) {
    engines.push(...page.engines);
  }
  show(options, { engines }, () => (engines.length > 0 ? engineTable(engines) : ['No engines.']));
}

export async function drainEngine(engineId: string, options: ServerOptions & { force?: boolean }) {
  const { api } = await connect(options);
  show(options, await api.drainEngine({ engineId, force: options.force }), ({ state }) => [
    state === 'draining' ? 'It drains, and stops after its last session.' : 'It is told to stop.',
  ]);
}

function engineTable(engines: EngineView[]): string[] {
  return table(engines, {
    TENANT: ({ tenant }) => tenant,
    TYPE: ({ engineType }) => engineType,
    SLOT: ({ subdomain }) => subdomain,
    STATE: ({ state, lock }) =>
      lock ? `${state} (${lock.owner}, ${duration(lock.expiresInMs)} left)` : state,
    SESSIONS: ({ sessions }) => sessions,
    AGE: ({ ageMs }) => duration(ageMs),
    ENDPOINT: ({ endpoint }) => excerpt(endpoint),
    ENGINE: ({ engineId }) => engineId,
  });
}
