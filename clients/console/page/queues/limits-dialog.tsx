import { useRef, useState } from 'preact/hooks';
import type { QueueLimits, QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { api } from '../api.ts';
import { count, moment } from '../format.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Facts } from '../ui/facts.tsx';
import { Loaded } from '../ui/states.tsx';
import { UserName } from '../ui/user-name.tsx';
import { useLive } from '../use-live.ts';
import { watchedEveryMs } from './use-queues.ts';

type Limits = QueueLimits['limits'];

/** By path: what the admin has typed, and the value that the field had when they began. */
type Edits = Record<string, { text: string; from: number | null }>;

/** It follows the stored limits while it is open, and sends only the fields that were edited. */
export function LimitsDialog(props: {
  queue: QueueStatus;
  onSaved(warnings: string[]): void;
  onClose(): void;
}) {
  const { queue, onSaved, onClose } = props;
  const { name } = queue;
  const stored = useLive(name, (options) => api.getQueueLimits({ name }, options), watchedEveryMs);
  const opened = useRef<Limits | undefined>(undefined);
  opened.current ??= stored.value?.limits;
  const [edits, setEdits] = useState<Edits>({});
  const limits = stored.value?.limits ?? {};
  const changes = Object.entries(edits)
    .map(([path, { text, from }]) => ({ path, from, to: text === '' ? null : Number(text) }))
    .filter(({ from, to }) => from !== to);
  const clashes = changes.filter(
    ({ path, from, to }) => ![from, to].includes(limits[path] ?? null),
  );

  const edit = (path: string, text: string, from = limits[path] ?? null) =>
    setEdits((old) => ({ ...old, [path]: { text, from } }));
  async function save(_fields: unknown, signal: AbortSignal) {
    if (changes.length === 0) return;
    const saving = api.changeQueueLimits({ name, changes }, { signal });
    onSaved((await saving.finally(stored.refresh)).warnings);
  }
  function keepOwnValues() {
    for (const { path, to } of clashes) edit(path, `${to ?? ''}`);
  }

  const form = (now: QueueLimits) => (
    <>
      <div class="limit-fields">
        {Object.entries(limits).map(([path, value]) => (
          <LimitField
            key={path}
            path={path}
            text={edits[path]?.text ?? `${value ?? ''}`}
            holdsLine={queue.queued > 0 && queue.reason?.startsWith(`${path}:`) === true}
            onInput={(text) => edit(path, text, edits[path]?.from)}
          />
        ))}
      </div>
      <p class="muted">
        A lower limit stops no running query. It ends a waiter only if that takes more slots than
        the limit leaves.
      </p>
      <OthersChanges before={opened.current ?? limits} now={now} />
      {clashes.length > 0 && (
        <p>
          <button type="button" onClick={keepOwnValues}>
            Replace theirs with mine
          </button>
        </p>
      )}
    </>
  );
  return (
    <Dialog
      title={`Limits of ${name}`}
      action={stored.value?.managed === false ? { label: 'Save', run: save } : undefined}
      changed={clashes.length > 0 ? 'You have both changed the same limit.' : undefined}
      onClose={onClose}
    >
      <Loaded live={stored}>{(now) => (now.managed ? <Managed {...now} /> : form(now))}</Loaded>
    </Dialog>
  );
}

function LimitField(props: {
  path: string;
  text: string;
  holdsLine: boolean;
  onInput(text: string): void;
}) {
  const { path, text, holdsLine, onInput } = props;
  const isRequired = path.endsWith('.limit');
  return (
    <label>
      <span>
        {labelOf(path)} {holdsLine && <span class="state warn">holds the line</span>}
        <small class="mono muted">{path}</small>
      </span>
      <input
        type="number"
        min={path.endsWith('User') || path.endsWith('UserLimit') ? 1 : 0}
        required={isRequired}
        placeholder={isRequired ? undefined : 'No limit'}
        value={text}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </label>
  );
}

function OthersChanges({ before, now }: { before: Limits; now: QueueLimits }) {
  const changed = Object.entries(now.limits).filter(([path, value]) => value !== before[path]);
  if (changed.length === 0) return null;
  return (
    <div class="notice warn others-changes" role="status">
      <p>
        <b>These have changed since you opened this.</b> <UserName user={now.author} /> last changed
        the configuration, at {moment(now.savedAt)}.
      </p>
      {changed.map(([path, value]) => (
        <p key={path}>
          {labelOf(path)}: was {worded(before[path])}, is now {worded(value)}
        </p>
      ))}
    </div>
  );
}

function Managed({ limits }: QueueLimits) {
  return (
    <>
      <p class="notice warn">
        <span>
          <b>The deployment owns the configuration.</b> Change these settings there, and deploy.
        </span>
      </p>
      <Facts
        class="managed-limits"
        facts={Object.fromEntries(
          Object.entries(limits).map(([path, value]) => [path, worded(value)]),
        )}
      />
    </>
  );
}

const labels: Record<string, string> = {
  limit: 'Slots',
  perUserLimit: 'Slots for each user',
  maxQueued: 'Length of the line',
  maxQueuedPerUser: 'Waiters for each user',
};

function labelOf(path: string): string {
  const [section, name, key = ''] = path.split('.');
  return section === 'capacities' ? `Slots of the capacity ${name}` : (labels[key] ?? key);
}

const worded = (value: number | null | undefined) =>
  typeof value === 'number' ? count(value) : 'no limit';
