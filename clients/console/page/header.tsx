import type { Viewer } from '../contract/calls.ts';
import { signOut } from './credential.ts';
import { Keyboard } from './keyboard.tsx';
import { href } from './route.ts';
import { UserName } from './ui/user-name.tsx';

export const views = { queues: 'Queues', pools: 'Pools', jobs: 'Jobs', usage: 'Usage' };

export function Header(props: { view: string; viewer: Viewer; isFresh: boolean }) {
  const { view, viewer, isFresh } = props;
  return (
    <header class="top">
      <span class="brand">
        <img src="/console/icon.svg" alt="" width="20" height="20" />
        <span class="roomy">Sluice</span>
      </span>
      <nav aria-label="Views">
        {Object.entries(views).map(([key, name]) => (
          <a key={key} href={href(key)} aria-current={key === view ? 'page' : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <small class="muted clip roomy" title={viewer.server}>
        {viewer.server}
      </small>
      <span class={`pulse ${isFresh ? 'good' : 'bad'}`} role="status">
        {isFresh ? 'Live' : 'No contact'}
      </span>
      <span class="viewer">
        <span class="clip">
          <UserName user={viewer.user} />
        </span>
        <span class="tag">{viewer.role}</span>
      </span>
      <Keyboard views={Object.keys(views)} />
      <button type="button" class="quiet" onClick={signOut}>
        Sign out
      </button>
    </header>
  );
}
