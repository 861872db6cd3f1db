import { useRef } from 'preact/hooks';
import type { ListedEngine } from '../../../../shared/api/pool-schemas.ts';
import { hasCode } from '../../../sdk/errors.ts';
import { api } from '../api.ts';
import { shortName } from '../format.ts';
import { Choice, Dialog } from '../ui/dialog.tsx';
import type { Fields } from '../ui/form.ts';
import { Loaded } from '../ui/states.tsx';
import { useLive } from '../use-live.ts';
import { EngineFacts } from './engine-facts.tsx';
import { allIn, isLost, whyLost } from './listed-engines.ts';

const everyMs = 2000;
const unknown =
  'There is no such engine now. One that has gone is remembered for 10 minutes at most.';

/**
 * One engine, followed for as long as the dialog is open. Its action is settled by the state in which
 * the engine was first shown, so that a button never comes to mean something else under the pointer.
 */
export function EngineDialog(props: {
  engineId: string;
  /** What the list knows of it, to show until it has been read. */
  listed: ListedEngine | undefined;
  mayDrain: boolean;
  onClose(): void;
}) {
  const { engineId, listed, mayDrain, onClose } = props;
  const live = useLive(
    engineId,
    (options) => api.listEngines({ engineId }, options).then(allIn),
    everyMs,
  );
  const isRefused = hasCode(live.error, 'not-found', 'invalid-request');
  const engine = live.value ? live.value[0] : listed;
  const firstShown = useRef(engine);
  firstShown.current ??= engine;
  const first = firstShown.current;

  const ifLaunching = first?.state === 'launching';
  const drain = {
    label: ifLaunching ? 'Free the lock' : 'Drain',
    isHarmful: true,
    run: ({ force }: Fields, signal: AbortSignal) =>
      api
        .drainEngine({ engineId, ifLaunching, force: force !== undefined }, { signal })
        .finally(live.refresh),
  };
  const isUnknown = isRefused || live.value?.length === 0;
  const changed = isUnknown ? unknown : first && engine && changeBetween(first, engine);
  const isDrainable = mayDrain && first && first.state !== 'gone';
  return (
    <Dialog
      title={first ? `${shortName(first.tenant)} / ${first.subdomain}` : 'Engine'}
      action={isDrainable ? drain : undefined}
      changed={changed}
      onClose={onClose}
    >
      {!isUnknown && (
        <Loaded live={{ ...live, value: engine }}>{(now) => <EngineFacts engine={now} />}</Loaded>
      )}
      {isDrainable && !ifLaunching && !changed && (
        <Choice name="force" label="Stop it now">
          Otherwise it takes no new sessions, and stops when its last one ends.
        </Choice>
      )}
    </Dialog>
  );
}

function changeBetween(first: ListedEngine, now: ListedEngine): string | undefined {
  if (now.state === first.state) return undefined;
  if (isLost(now)) {
    return `This engine has ${now.state === 'gone' ? 'gone' : 'fallen silent'}. ${whyLost(now)}`;
  }
  if (first.state === 'launching') return 'This engine has registered, so it has no lock to free.';
  return first.state === 'silent' ? 'This engine has come back.' : undefined;
}
