import { useEffect, useState } from 'preact/hooks';
import { href } from './route.ts';
import { Dialog } from './ui/dialog.tsx';
import { Facts } from './ui/facts.tsx';

const help = {
  '1 2 3 4': 'Queues, pools, jobs, usage',
  'j k': 'Next and previous queue, engine, job or phase',
  Enter: 'Open it',
  '/': 'Search',
  Esc: 'Leave a field or a dialog',
  '?': 'This list',
};

/** The shortcuts, and the button that lists them. */
export function Keyboard({ views }: { views: string[] }) {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    const actions = new Map<string, () => void>([
      ...views.map((view, i) => [String(i + 1), () => location.assign(href(view))] as const),
      ['j', () => moveFocus(1)],
      ['k', () => moveFocus(-1)],
      ['/', () => document.querySelector<HTMLElement>('[type=search]')?.focus()],
      ['?', () => setOpen(true)],
    ]);
    function onKey(event: KeyboardEvent) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (document.querySelector('dialog[open]')) return;
      const field = document.querySelector<HTMLElement>(':is(input, select):focus');
      const action = field
        ? event.key === 'Escape' && (() => field.blur())
        : actions.get(event.key);
      if (!action) return;
      event.preventDefault();
      action();
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  return (
    <>
      <button type="button" class="quiet roomy" onClick={() => setOpen(true)}>
        Keys
      </button>
      {isOpen && (
        <Dialog title="Keys" onClose={() => setOpen(false)}>
          <Facts class="keys" facts={help} />
        </Dialog>
      )}
    </>
  );
}

function moveFocus(by: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>('[data-stop]')];
  const focused = stops.findIndex((stop) => stop.matches(':focus'));
  const from = focused >= 0 ? focused : stops.findIndex((stop) => stop.ariaCurrent === 'true');
  stops[Math.max(0, from + by)]?.focus();
}
