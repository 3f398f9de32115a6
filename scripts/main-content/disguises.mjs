// The training pages are nearly all in English, with telling class names. Copies without either teach the trees to do
// without them. Letters are only shifted, so a copy has the same blocks as its page.
import { isElement } from '../../dist/parse/dom/tree.js';

const shifted = (text) =>
  text.replace(/[a-z]/gi, (letter) => {
    const code = letter.charCodeAt(0);
    return String.fromCharCode((code & 96) + (((code & 31) + 12) % 26) + 1);
  });

function disguise({ root, elements }, { shiftsText, shiftsAttribute }) {
  const copy = (element) => ({
    ...element,
    attributes: new Map(
      [...element.attributes].map(([name, value]) => [name, shiftsAttribute(name, element) ? shifted(value) : value]),
    ),
    children: element.children.map((child) => {
      if (isElement(child)) return copy(child);
      return shiftsText && element.name !== 'script' ? shifted(child) : child;
    }),
  });
  return { root: copy(root), elements: elements.filter(({ name }) => /^(?:title|meta|script)$/.test(name)).map(copy) };
}

const isText = (name, { attributes }) =>
  name === 'aria-label' || (name === 'content' && attributes.get('property') !== 'og:type');
const isName = (name) => name === 'class' || name === 'id' || name === 'data-testid';

export const DISGUISES = {
  'unknown words': (section) => disguise(section, { shiftsText: true, shiftsAttribute: isText }),
  'unknown names': (section) => disguise(section, { shiftsText: false, shiftsAttribute: isName }),
};
