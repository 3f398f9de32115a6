import { forgetToken, hasToken, keepToken } from './api.ts';
import { field } from './components/feedback.ts';
import { h } from './dom.ts';
import { brand } from './layout.ts';

/** Replaces the whole page with a form, and calls back once a token has been entered. */
export function askForToken(onToken: () => void): void {
  const wasRefused = hasToken();
  forgetToken();
  const box = h('input', {
    type: 'password',
    required: true,
    pattern: '\\s*[!-~]+\\s*',
    autocomplete: 'current-password',
  });
  const onsubmit = (event: Event) => {
    event.preventDefault();
    keepToken(box.value.trim());
    onToken();
  };
  const form = h('form', { class: 'card', onsubmit }, [
    brand(),
    h('h1', {}, 'This crawl needs its token'),
    field('Token', box, 'The value of the server’s TREADLIGHT_TOKEN. It is kept in this tab only.'),
    h('p', { class: 'form-error', role: 'alert' }, wasRefused && 'That token is wrong. Try again.'),
    h('button', { type: 'submit', class: 'primary' }, 'Open the dashboard'),
  ]);
  document.body.replaceChildren(h('main', { class: 'sign-in' }, form));
  box.focus();
}
