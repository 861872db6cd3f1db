import { render } from 'preact';
import { App } from './app.tsx';
import { adoptLink } from './credential.ts';

adoptLink();
// A new link that is pasted into an open tab changes only the fragment.
addEventListener('hashchange', () => adoptLink() && location.reload());
render(<App />, document.body.appendChild(document.createElement('div')));
