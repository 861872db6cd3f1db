import type { EngineView } from '../../../../shared/api/pool-schemas.ts';
import { api } from '../api.ts';
import { count, duration, ifAny } from '../format.ts';
import { Choice, Dialog } from '../ui/dialog.tsx';
import { Facts } from '../ui/facts.tsx';
import type { Fields } from '../ui/form.ts';
import { State } from '../ui/states.tsx';

export function EngineDialog(props: { engine: EngineView; mayDrain: boolean; onClose(): void }) {
  const { engine, mayDrain, onClose } = props;
  const { engineId, state } = engine;
  const drain = {
    label: state === 'launching' ? 'Free the lock' : 'Drain',
    isHarmful: true,
    run: ({ force }: Fields) => api.drainEngine({ engineId, force: force !== undefined }),
  };
  const facts = {
    State: <State state={state} />,
    Sessions: count(engine.sessions),
    Endpoint: engine.endpoint,
    'Launched by': engine.user,
    Age: duration(engine.ageMs),
    Startup: ifAny(engine.startupMs, duration),
    'Idle for': ifAny(engine.idleMs, duration),
    'Drain ends in': ifAny(engine.drainEndsInMs, duration),
    Lock: ifAny(engine.lock, (lock) => `${lock.owner}, for ${duration(lock.expiresInMs)} more`),
    'Last error': engine.lastError,
    Name: engine.engineName,
    Id: engineId,
  };
  return (
    <Dialog
      title={`${engine.tenant} / ${engine.subdomain}`}
      action={mayDrain ? drain : undefined}
      onClose={onClose}
    >
      <Facts class="list" facts={facts} />
      <Facts class="list" facts={Object.entries(engine.attributes)} />
      {mayDrain && state !== 'launching' && (
        <Choice name="force" label="Stop it now">
          Otherwise it takes no new sessions, and stops when its last one ends.
        </Choice>
      )}
    </Dialog>
  );
}
