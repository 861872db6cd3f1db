import { percent } from '../format.ts';

/** A bar of parts laid end to end, each given by its colour's class. Put the figures beside it. */
export function Meter({ parts, of }: { parts: Record<string, number>; of: number }) {
  return (
    <span class="meter" aria-hidden="true">
      {Object.entries(parts).map(([tone, amount]) => (
        <i key={tone} class={tone} style={{ width: percent(amount, of) }} />
      ))}
    </span>
  );
}
