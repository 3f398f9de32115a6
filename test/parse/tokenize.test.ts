import fc from 'fast-check';
import { parseFragment } from 'parse5';
import { expect, test } from 'vitest';
import { tokenize } from '../../src/parse/dom/tokenize.ts';

/** The start tags with their attributes, and all the text. */
function ours(html) {
  const found = { tags: [], text: '' };
  tokenize(html, {
    start: (name, attributes) => found.tags.push([name, ...attributes]),
    end() {},
    text(text) {
      found.text += text;
    },
    onTooManyAttributes() {},
  });
  return found;
}

function byParse5(html) {
  const found = { tags: [], text: '' };
  const visit = (node) => {
    if (node.tagName) found.tags.push([node.tagName, ...node.attrs.map(({ name, value }) => [name, value])]);
    if (node.nodeName === '#text') found.text += node.value;
    node.childNodes?.forEach(visit);
  };
  visit(parseFragment(html));
  return found;
}

test('any mix of tags, quotes, comments and references reads as in parse5', () => {
  // No piece makes an element that a tree builder would move, copy or drop.
  const pieces = [
    ...['<span', '<X-Y', '<span>', '</span>', '<', '>', '/>', '</', '=', '"', "'", ' ', '\t', ' id', ' ID=', 'é', 'x'],
    ...['<!-- ', '-->', '--!>', '<!-->', '<!x', '<?', '<![CDATA[', ']]>', '&amp;', '&copy', '&#x41;', '&'],
    ...['<style>', '</STYLE>', '</styles>', '<title>', '</title >', '<textarea>', '</textarea/>'],
  ];
  const pages = fc.array(fc.constantFrom(...pieces), { maxLength: 25, size: 'max' }).map((all) => `${all.join('')}.`);
  fc.assert(
    fc.property(pages, (html) => {
      expect(ours(html)).toEqual(byParse5(html));
    }),
    { numRuns: 3000, seed: 1 },
  );
});

test('a script holds no tags, unless it is written as one empty tag', () => {
  expect(ours('<script>a<b>&amp;</script><i>')).toEqual({ tags: [['script'], ['i']], text: 'a<b>&amp;' });
  expect(ours('<script/><i>a')).toEqual({ tags: [['script'], ['i']], text: 'a' });
});

test('names that share a hash, or that objects use, stay as they are', () => {
  const { tags } = ours('<p an=1 c0=2 __proto__=3 7=4>');
  expect(tags[0].slice(1).join(' ')).toBe('an,1 c0,2 __proto__,3 7,4');
});
