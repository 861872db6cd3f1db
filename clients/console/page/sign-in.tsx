import { canJoinOtherTabs, joinOtherTabs, signInWith, takesTokens } from './credential.ts';
import { onSubmit } from './ui/form.ts';

export function SignIn({ cause }: { cause?: string }) {
  return (
    <main class="sign-in panel">
      <img src="/console/icon.svg" alt="" width="32" height="32" />
      <h1>Sign in to Sluice</h1>
      {cause && (
        <p class="notice bad" role="alert">
          {cause}
        </p>
      )}
      <p class="muted">
        Open the link that <code>{takesTokens ? 'sluice serve' : 'sluice console'}</code> printed
        when it started. Each run has a new one.
      </p>
      {canJoinOtherTabs() && (
        <button type="button" onClick={joinOtherTabs}>
          Use the link that other tabs use
        </button>
      )}
      {takesTokens && (
        <form onSubmit={onSubmit(({ token = '' }) => signInWith(token))}>
          <label>
            Or paste a token
            <input
              name="token"
              type="password"
              autocomplete="off"
              required
              pattern="\s*[\w\-]+\.[\w\-]+\.[\w\-]+\s*"
              title="A token has three parts, joined by dots."
            />
          </label>
          <button type="submit" class="primary">
            Sign in
          </button>
        </form>
      )}
    </main>
  );
}
