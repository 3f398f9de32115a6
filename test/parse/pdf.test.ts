import { expect, test } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { readerFor } from '../../src/parse/document-readers.ts';
import { pdfToHtml } from '../../src/parse/pdf/pdf-to-html.ts';
import { draw, pdf, picture, stream } from '../support/pdf.ts';

const reader = readerFor('application/pdf', Buffer.alloc(0));
const asDocument = (bytes) => ({ bytes, charset: 'utf-8' });
const markdownOf = (bytes) => reader.markdown(asDocument(bytes), 'https://example.com/docs/a.pdf', {});
const textOf = (bytes) => reader.text(asDocument(bytes));

test('gives headings, paragraphs, lists, code, tables and links, without running heads', async () => {
  const frame = (number) => [draw('Kettle manual', { y: 30 }), draw(`Page ${number}`, { y: 780 })];
  const row = (y, ...cells) => cells.flatMap((cell, i) => draw(cell, { x: 50 + 120 * i, y }));
  const first = [
    ...frame(1),
    draw('The Kettle', { y: 80, size: 24 }),
    draw('1 Filling', { y: 120, font: 'bold' }),
    draw(['Fill it with water up to the mark on the in-', 'side, and close the lid. A *well* known, well-'], {
      y: 140,
    }),
    draw('known rule is in the safety notes today.', { y: 164 }),
    draw(['• Use cold water', '• Keep it dry'], { y: 190 }),
    draw('if (isEmpty) {', { y: 230, font: 'code' }),
    draw('refill(<water>);', { x: 62, y: 242, font: 'code' }),
    draw('}', { y: 254, font: 'code' }),
    row(290, 'Model', 'Volume', 'Power'),
    row(302, 'Small', '1 litre', '900 W'),
    row(314, 'Large', '2 litres', '2000 W'),
    draw(['It switches itself off once the water boils, and', 'it must then be left to stand for a minute or so'], {
      y: 700,
    }),
  ];
  const second = [
    ...frame(2),
    draw('before you fill it again.', { y: 80 }),
    draw('2 Cleaning', { y: 120, font: 'bold' }),
    draw('Use vinegar.', { y: 140 }),
  ];
  const links = [
    { url: 'safety.html', left: 135, right: 192, y: 164 },
    { url: 'https://shop.example/', left: 400, right: 500, y: 500 },
  ];
  const outline = [
    ['Filling', 0],
    ['Cleaning', 1],
  ];
  const file = pdf([{ content: first, links }, second], { outline, info: { Title: 'draft.docx', Subject: 'A <b>' } });
  expect((await markdownOf(file)).trimEnd().split('\n\n')).toEqual([
    '# The Kettle',
    '# 1 Filling',
    'Fill it with water up to the mark on the inside, and close the lid. A \\*well\\* known, well-known rule is in the [safety notes](https://example.com/docs/safety.html) today.',
    '- Use cold water\n- Keep it dry',
    '```\nif (isEmpty) {\n  refill(<water>);\n}\n```',
    '| Model | Volume | Power |\n| --- | --- | --- |\n| Small | 1 litre | 900 W |\n| Large | 2 litres | 2000 W |',
    'It switches itself off once the water boils, and it must then be left to stand for a minute or so before you fill it again.',
    '# 2 Cleaning',
    'Use vinegar.',
  ]);
  expect(await reader.parse(file, null)).toMatchObject({
    title: 'The Kettle',
    description: 'A <b>',
    language: 'en',
    links: ['safety.html', 'https://shop.example/'],
    problem: null,
  });
});

const column = (name) =>
  ['one', 'two', 'six', 'ten', 'end'].map((line) => `the ${name} column has its line ${line} here`);
const [left, right] = [draw(column('left'), { y: 150 }), draw(column('right'), { x: 320, y: 150 })];
const title = draw('A title that stands above both of the columns', { y: 100, size: 20 });

test.each([
  ['in order', [title, left, right]],
  ['line by line', [title, left.flatMap((line, i) => [line, right[i]])]],
  ['from the right', [title, right, left]],
  ['before the title', [left, right, title]],
])('reads two columns that are drawn %s', async (_, page) => {
  const expected = ['A title that stands above both of the columns', ...column('left'), ...column('right')];
  expect((await textOf(pdf([page]))).replaceAll('\n', ' ')).toBe(expected.join(' '));
});

test('finds the headings of a manual page, and keeps large brackets in their formula', async () => {
  const page = [
    draw('OPTIONS', { y: 100, size: 10.95, font: 'bold' }),
    draw('The checksum of a message is found as follows.', { y: 120 }),
    draw('checksum', { y: 150 }),
    draw('(', { x: 95, y: 142 }),
    draw('message', { x: 100, y: 150 }),
    draw(')', { x: 142, y: 142 }),
  ];
  expect(await markdownOf(pdf([page]))).toBe(
    '# OPTIONS\n\nThe checksum of a message is found as follows.\n\nchecksum ( message )\n',
  );
});

test('keeps pages whose only line differs in its number', async () => {
  const pages = [1, 2, 3].map((number) => draw(`Invoice ${number}`, { y: 50 }));
  expect(await textOf(pdf(pages))).toBe('Invoice 1\nInvoice 2\nInvoice 3');
});

test('reads a font that names a standard character map', async () => {
  expect(await textOf(pdf([['BT /japanese 10 Tf 50 700 Td <93fa967b8cea> Tj ET']]))).toBe('日本語');
});

const words = draw('Some words', { y: 100 });
const key = `<${'ab'.repeat(32)}>`;
const encryption = `/ID [${key} ${key}] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >>`;
// A string that never ends. Each layer passes on the bytes that open it, and makes 128 bytes of each two after them.
const bomb = { content: ['\x05\x04\x03\x02\x01\x00(\x81\x81'], filter: `/Filter [${'/RunLengthDecode '.repeat(6)}]` };

test.each([
  ['encrypted', /needs a password/, pdf([words], { trailer: encryption })],
  ['scanned', /is scanned/, pdf([['/X0 Do']], { forms: [picture('a')] })],
  ['no-text', /has no text/, pdf([[]])],
  ['damaged', /is damaged/, pdf([words]).subarray(0, 200)],
  ['damaged', /is damaged/, Buffer.alloc(0)],
  ['too-complex', /more than 1000 MB/, pdf([bomb])],
])('gives the reason %s, and no text', async (reason, detail, file) => {
  expect((await reader.parse(file, null)).problem).toEqual({ reason, detail: expect.stringMatching(detail) });
  const losses = [];
  expect(await reader.text(asDocument(file), (loss) => losses.push(loss))).toBe('');
  expect(losses).toEqual([expect.stringMatching(detail)]);
});

test('a file that is too long for its time keeps its first pages', async () => {
  let pagesLeft = 2;
  const file = pdf(['One', 'Two', 'Three'].map((word) => draw(word, { y: 99 })));
  expect(await pdfToHtml(file, () => pagesLeft-- > 0)).toMatchObject({
    pages: ['<p>One</p>', '<p>Two</p>'],
    problem: { reason: 'too-complex', detail: expect.stringContaining("first 2 of this PDF's 3 pages") },
  });
});

test('ends a file that would be read for ever, and reads the next', async () => {
  const form = (content) => stream(content, '/Subtype /Form /BBox [0 0 1 1] /Resources 3 0 R');
  const forms = Array.from({ length: 20 }, (_, i) => form(i < 19 ? `/X${i + 1} Do\n`.repeat(10) : words[0]));
  const endless = pdf([['/X0 Do']], { forms });
  await expect(reader.parse(endless, null, { signal: AbortSignal.abort(new Error('stop')) })).rejects.toThrow('stop');
  const clock = { ...systemClock, after: (ms, then) => systemClock.after(ms / 50, then) };
  expect((await reader.parse(endless, null, { clock })).problem).toEqual({
    reason: 'too-complex',
    detail: 'reading this PDF took more than 60 s, so it has no text',
  });
  expect(await textOf(pdf([words]))).toBe('Some words');
});
