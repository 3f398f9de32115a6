import { type Child, h, show } from '../dom.ts';
import { type Params, refreshNow } from '../router.ts';
import { formValues } from './common.ts';

const TOAST_MS = 6000;

export const toasts = h('div', { class: 'toasts', role: 'status' });

function toast(message: string, tone = 'good'): void {
  const element = h('p', { class: `toast tone-${tone}` }, message);
  toasts.append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

export const toastError = (error: Error) => toast(error.message, 'bad');

/** A button for an action, which resolves to a sentence about what it did. `subject` is for screen readers. */
export function actionButton(label: string, subject: string, action: () => Promise<string>) {
  async function onclick(this: HTMLElement) {
    if (this.ariaBusy) return;
    this.ariaBusy = 'true';
    await action().then(toast, toastError);
    this.ariaBusy = null;
    refreshNow();
  }
  return h('button', { type: 'button', 'aria-label': `${label} ${subject}`, onclick }, label);
}

export const field = (label: string, control: Child, hint: string) =>
  h('label', { class: 'field' }, h('span', {}, label), control, hint && h('small', {}, hint));

type FormOptions = { title: string; verb: string; isDestructive?: boolean; fields: Child };

/** A modal form. `submit` gets its values and resolves to a sentence; if it throws, the form stays and says why. */
export function openForm(
  { title, verb, isDestructive, fields }: FormOptions,
  submit: (values: Params) => Promise<string>,
) {
  const errorText = h('p', { class: 'form-error', role: 'alert' });
  const confirm = h('button', { type: 'submit', class: isDestructive ? 'destructive' : 'primary' }, verb);
  async function onsubmit(event: Event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      toast(await submit(formValues(form)));
      dialog.close();
      refreshNow();
    } catch (error) {
      show(errorText, (error as Error).message);
    }
    confirm.disabled = false;
  }
  const cancel = h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const form = h('form', { onsubmit }, h('h2', {}, title), fields, errorText, h('footer', {}, cancel, confirm));
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
