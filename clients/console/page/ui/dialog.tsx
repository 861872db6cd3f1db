import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../sdk/errors.ts';
import { type Fields, onSubmit } from './form.ts';
import { reportLateOutcome } from './late-outcome.tsx';

interface DialogProps {
  title: string;
  /** What its main button does. The dialog closes once that has worked, and else says why not. */
  action?: {
    label: string;
    busyLabel?: string;
    isHarmful?: boolean;
    /** Pass `signal` to every call, so that closing the dialog withdraws them. */
    run(fields: Fields, signal: AbortSignal): Promise<unknown>;
  };
  /** How its subject has changed since it opened. It says so, and no longer offers its action. */
  changed?: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal form. The browser keeps the focus in it, and closes it on Escape. */
export function Dialog(props: DialogProps) {
  const { title, onClose, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const cancel = useRef<HTMLButtonElement>(null);
  const running = useRef<Promise<unknown>>(undefined);
  const titleId = useId();
  const [closed] = useState(() => new AbortController());
  const [status, setStatus] = useState<{ isBusy?: boolean; error?: unknown }>({});
  // While the action runs, the change may be its own doing.
  const changed = status.isBusy ? undefined : props.changed;
  const action = changed ? undefined : props.action;
  const close = () => dialog.current?.close();
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // In a field, one stray Enter would submit.
    if (action?.isHarmful) cancel.current?.focus();
    else dialog.current?.querySelector<HTMLElement>(':checked')?.focus();
    return () => closed.abort();
  }, []);

  function submit(fields: Fields) {
    if (!action || status.isBusy) return;
    setStatus({ isBusy: true });
    running.current = action.run(fields, closed.signal).finally(() => {
      running.current = undefined;
    });
    running.current.then(close, (error) => setStatus({ error }));
  }

  function onClosed() {
    closed.abort();
    if (running.current) reportLateOutcome(title, running.current, closed.signal);
    onClose();
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClosed} onKeyDown={ignoreHeldEnter}>
      <form onSubmit={onSubmit(submit)}>
        <h2 id={titleId}>{title}</h2>
        {children}
        {changed && (
          <p class="notice warn" role="alert">
            {changed}
          </p>
        )}
        {status.error !== undefined && (
          <p class="notice bad" role="alert">
            {messageOf(status.error)}
          </p>
        )}
        <footer>
          <button type="button" onClick={close} ref={cancel}>
            {action ? 'Cancel' : 'Close'}
          </button>
          {action && (
            <button
              type="submit"
              class={action.isHarmful ? 'harmful' : 'primary'}
              aria-disabled={status.isBusy}
            >
              {status.isBusy ? (action.busyLabel ?? `${action.label}…`) : action.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** The Enter that opened a dialog must not also answer it. */
function ignoreHeldEnter(event: KeyboardEvent): void {
  if (event.key === 'Enter' && event.repeat) event.preventDefault();
}

export function Choice(props: {
  name: string;
  /** With a value it is one of a set, and without one a checkbox. */
  value?: string;
  isDefault?: boolean;
  label: string;
  children: ComponentChildren;
}) {
  const { name, value, isDefault, label, children } = props;
  const type = value === undefined ? 'checkbox' : 'radio';
  return (
    <label class="choice">
      <input type={type} name={name} value={value ?? 'on'} defaultChecked={isDefault} />
      <span>
        {label}
        <small>{children}</small>
      </span>
    </label>
  );
}
