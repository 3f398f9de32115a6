import { h, show } from '../dom.js';
import { refreshNow } from '../router.js';

const TOAST_MS = 6000;

export const toasts = h('div', { class: 'toasts', role: 'status' });

export function toast(message, tone = 'good') {
  const element = h('p', { class: `toast tone-${tone}` }, message);
  toasts.append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** A button for an action, which resolves to a sentence about what it did. `subject` is for screen readers. */
export function actionButton(label, subject, action) {
  async function onclick({ currentTarget: button }) {
    if (button.ariaBusy) return;
    button.ariaBusy = 'true';
    await action().then(toast, (error) => toast(error.message, 'bad'));
    button.ariaBusy = null;
    refreshNow();
  }
  return h('button', { type: 'button', 'aria-label': `${label} ${subject}`, onclick }, label);
}

export const field = (label, control, hint) =>
  h('label', { class: 'field' }, h('span', {}, label), control, hint && h('small', {}, hint));

/** A modal form. `submit` gets its values and resolves to a sentence; if it throws, the form stays and says why. */
export function openForm({ title, verb, isDrastic, fields, submit }) {
  const refusal = h('p', { class: 'refusal', role: 'alert' });
  const confirm = h('button', { type: 'submit', class: isDrastic ? 'drastic' : 'primary' }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      toast(await submit(Object.fromEntries(new FormData(event.currentTarget))));
      dialog.close();
      refreshNow();
    } catch (error) {
      show(refusal, error.message);
    }
    confirm.disabled = false;
  }
  const cancel = h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const form = h('form', { onsubmit }, h('h2', {}, title), fields, refusal, h('footer', {}, cancel, confirm));
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
