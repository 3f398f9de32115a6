import type { z } from 'zod';
import type { ProblemSchema } from '../../src/feature-support/routes/problems.ts';
import { type Child, h, show } from '../dom.ts';
import { type Params, refreshNow } from '../router.ts';
import { formValues } from './common.ts';

/** What an action did. Without a tone, it did all that was asked. */
export interface Feedback {
  text: string;
  tone?: 'calm' | 'busy' | 'warn' | 'bad' | undefined;
  /** More than a toast can hold. A form stays open to show it. */
  details?: Child;
}

const TOAST_MS = 6000;
/** Time to read a cause and a remedy. */
const LONG_TOAST_MS = 15_000;

export const toasts = h('div', { class: 'toasts', role: 'status' });

function toast({ text, tone }: Feedback): void {
  const element = h('p', { class: `toast tone-${tone ?? 'good'}` }, text);
  toasts.append(element);
  setTimeout(() => element.remove(), tone ? LONG_TOAST_MS : TOAST_MS);
}

/** The server's refusal that led to an error, if one did. */
export const problemIn = (error: unknown): Partial<z.output<typeof ProblemSchema>> => (error as Error).cause ?? {};

/** The server names a wrong field as a program knows it, and points to the API's description. */
export function messageOf(error: unknown): string {
  const fault = problemIn(error).errors?.[0]?.message;
  return fault ? `What you entered cannot be used. ${fault.replace(/^Must/, 'It must')}.` : (error as Error).message;
}

export const toastError = (error: Error) => toast({ text: messageOf(error), tone: 'bad' });

/** A button for an action, which resolves to null if it has nothing to say. `subject` is for screen readers. */
export function actionButton(label: string, subject: string, action: () => Promise<Feedback | null>) {
  const onclick = () =>
    action()
      .then((feedback) => feedback && toast(feedback), toastError)
      .then(refreshNow);
  return h('button', { type: 'button', 'aria-label': `${label} ${subject}`, onclick }, label);
}

export const field = (label: string, control: Child, hint: string) =>
  h('label', { class: 'field' }, h('span', {}, label), control, hint && h('small', {}, hint));

type Submit = (values: Params) => Promise<Feedback>;

interface FormOptions {
  title: string;
  verb: string;
  isDestructive?: boolean;
  fields: Child;
  /** A second button, which Enter never presses. */
  other?: { label: string; action(): Promise<Feedback> } | false;
}

/** A modal form. `submit` gets its values; if it throws, the form stays and says why. */
export function openForm({ title, verb, isDestructive, fields, other }: FormOptions, submit: Submit) {
  const report = h('div', { class: 'form-report', role: 'alert' });
  const confirm = h('button', { type: 'submit', class: isDestructive ? 'destructive' : 'primary' }, verb);
  async function perform(action: Submit) {
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      const feedback = await action(formValues(form));
      // The form may have been closed while it waited.
      if (feedback.details && dialog.open) {
        show(report, h('p', {}, feedback.text), feedback.details);
        show(cancel, 'Close');
      } else {
        toast(feedback);
        dialog.close();
      }
      refreshNow();
    } catch (error) {
      if (dialog.open) show(report, h('p', { class: 'form-error' }, messageOf(error)));
      else toastError(error as Error);
    }
    confirm.disabled = false;
  }
  function onsubmit(event: Event) {
    event.preventDefault();
    perform(submit);
  }
  const cancel = h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const second = other && h('button', { type: 'button', onclick: () => perform(other.action) }, other.label);
  const form = h('form', { onsubmit }, h('h2', {}, title), fields, report, h('footer', {}, second, cancel, confirm));
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
