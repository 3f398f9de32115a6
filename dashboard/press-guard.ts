// Keeps a press from doing something that the user has not seen: the second half of a double click, a held key,
// or a click on a button that has only just come under the pointer.

const HOLD_MS = 1000;

let pointer: { x: number; y: number } | null = null;
const holds = new WeakMap<Element, number>();

/** The buttons that a click and a key would press now, each with what it would do. */
function pressableButtons() {
  return [pointer && document.elementFromPoint(pointer.x, pointer.y), document.activeElement].map((element) => {
    const button = element?.closest('button');
    return { button, label: button?.textContent };
  });
}

function hold(button: Element): void {
  clearTimeout(holds.get(button));
  button.ariaDisabled = 'true';
  const release = () => button.removeAttribute('aria-disabled');
  holds.set(button, setTimeout(release, HOLD_MS));
}

/** Runs `change`. If that replaces or relabels the button under the pointer or in focus, it ignores presses for a moment. */
export function holdChangedButtons(change: () => void): void {
  const before = pressableButtons();
  change();
  for (const [i, { button, label }] of pressableButtons().entries()) {
    const old = before[i];
    if (button && old?.button && (button !== old.button || label !== old.label)) hold(button);
  }
}

function refuse(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

export function guardPresses(): void {
  const follow = ({ clientX: x, clientY: y }: PointerEvent) => {
    pointer = { x, y };
  };
  const onClick = (event: MouseEvent) => {
    // A double click on a link or a label may be selecting its text, which starts with the press.
    const control = (event.target as Element).closest(event.type === 'click' ? 'button, a, label' : 'button');
    if (control && (event.detail > 1 || control.ariaBusy || control.ariaDisabled)) refuse(event);
  };
  const onKey = (event: KeyboardEvent) => {
    if (event.key === 'Enter' && event.repeat && !(event.target instanceof HTMLTextAreaElement)) refuse(event);
  };
  addEventListener('pointermove', follow);
  addEventListener('pointerdown', follow);
  // Refusing the press keeps the focus from moving to the button.
  for (const type of ['mousedown', 'click'] as const) addEventListener(type, onClick, { capture: true });
  addEventListener('keydown', onKey, { capture: true });
}
