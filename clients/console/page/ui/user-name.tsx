import { shortName } from '../format.ts';

/** The telling part of a user's name. Hovering shows all of it, and copying takes all of it. */
export function UserName({ user }: { user: string }) {
  const shown = shortName(user);
  function copyWhole(event: ClipboardEvent) {
    if (getSelection()?.toString().trim() !== shown) return;
    event.clipboardData?.setData('text/plain', user);
    event.preventDefault();
  }
  return (
    <bdi class="user-name" title={user} onCopy={copyWhole}>
      {shown}
    </bdi>
  );
}
