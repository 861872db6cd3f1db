import type { ComponentChildren } from 'preact';

export function Panel(props: {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span class="muted">{props.note}</span>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

/** What the colours of a chart mean, by their class. */
export function Legend({ of }: { of: Record<string, string> }) {
  return (
    <ul class="legend">
      {Object.entries(of).map(([tone, meaning]) => (
        <li key={tone} class={tone}>
          {meaning}
        </li>
      ))}
    </ul>
  );
}

/** A long text that few readers need. */
export function Folded({ title, text }: { title: string; text: string }) {
  return (
    <details class="panel">
      <summary>{title}</summary>
      <pre>{text}</pre>
    </details>
  );
}
