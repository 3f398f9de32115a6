import { forgetToken, hasToken, keepToken } from './api.js';
import { field } from './components/feedback.js';
import { h } from './dom.js';
import { brand } from './layout.js';

/** Takes the whole page, and calls back once a token has been entered. */
export function askForToken(then) {
  const wasRefused = hasToken();
  forgetToken();
  const box = h('input', {
    type: 'password',
    required: true,
    pattern: '\\s*[!-~]+\\s*',
    autocomplete: 'current-password',
  });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(box.value.trim());
    then();
  };
  const form = h('form', { class: 'card', onsubmit }, [
    brand(),
    h('h1', {}, 'This crawl needs its token'),
    field('Token', box, 'The value of the server’s TREADLIGHT_TOKEN. It is kept in this tab only.'),
    h('p', { class: 'refusal', role: 'alert' }, wasRefused && 'That token is wrong. Try again.'),
    h('button', { type: 'submit', class: 'primary' }, 'Open the dashboard'),
  ]);
  document.body.replaceChildren(h('main', { class: 'sign-in' }, form));
  box.focus();
}
