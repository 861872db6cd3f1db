import { render } from 'preact';
import { App } from './app.tsx';
import { followLinks } from './credential.ts';
import { keepScroll } from './keep-scroll.ts';

followLinks();
keepScroll();
render(<App />, document.body.appendChild(document.createElement('div')));
