import type { ComponentChildren } from 'preact';
import { messageOf } from '../../../sdk/errors.ts';
import type { Live } from '../use-live.ts';

/** Draws a value once it has loaded. If it later fails to load, it stays, and is marked as old. */
export function Loaded<Value>(props: {
  live: Live<Value>;
  children: (value: Value) => ComponentChildren;
}) {
  const { value, error, refresh } = props.live;
  if (value === undefined && error === undefined) {
    return (
      <div class="loading" role="status" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <>
      {error !== undefined && (
        <div class="notice bad failure" role="alert">
          <span>
            <b>{value === undefined ? 'This did not load.' : 'This is out of date.'}</b>{' '}
            {messageOf(error)}
          </span>
          <button type="button" class="small" onClick={refresh}>
            Try again
          </button>
        </div>
      )}
      {value !== undefined && props.children(value)}
    </>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <b>{title}</b>
      {children && <p>{children}</p>}
    </div>
  );
}

const tones: Record<string, string | undefined> = {
  running: 'busy',
  launching: 'busy',
  completed: 'good',
  ready: 'good',
  queued: 'warn',
  paused: 'warn',
  draining: 'warn',
  silent: 'warn',
  failed: 'bad',
  rejected: 'bad',
  revoked: 'bad',
};

export const toneOf = (state: string) => tones[state] ?? '';

/** The state of a job, a queue, a lease or an engine. */
export function State({ state }: { state: string }) {
  return <span class={`state ${toneOf(state)}`}>{state}</span>;
}
