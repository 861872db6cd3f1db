import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../../sdk/errors.ts';

/** An action that was not yet sent ends at once when it is withdrawn. One that lasts was sent. */
const withdrawnWithinMs = 300;

let show: (text: string | undefined) => void = () => {};

/** Tells what becomes of an action whose dialog was closed while it ran, unless it was withdrawn. */
export function reportLateOutcome(title: string, running: Promise<unknown>, closed: AbortSignal) {
  const tell = (outcome: string) => show(`“${title}” had been sent when you closed it. ${outcome}`);
  const timer = setTimeout(() => tell('It may still take effect.'), withdrawnWithinMs);
  void running
    .then(
      () => tell('It took effect.'),
      (error) => error !== closed.reason && show(`${title}: ${messageOf(error)}`),
    )
    .finally(() => clearTimeout(timer));
}

/** Where the frame shows that. It stays, from view to view, until it is dismissed. */
export function LateOutcome() {
  const [text, setText] = useState<string>();
  useEffect(() => {
    show = setText;
  }, []);
  if (!text) return null;
  return (
    <div class="notice warn late-outcome" role="alert">
      {text}
      <button type="button" class="small" onClick={() => setText(undefined)}>
        Dismiss
      </button>
    </div>
  );
}
