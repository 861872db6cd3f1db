import type { ComponentChildren } from 'preact';

type Fact = [name: string, value: ComponentChildren];

/** Names with their values. Those that have none are left out. */
export function Facts(props: { class: string; facts: Record<string, ComponentChildren> | Fact[] }) {
  const facts = Array.isArray(props.facts) ? props.facts : Object.entries(props.facts);
  return (
    <dl class={props.class}>
      {facts
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
