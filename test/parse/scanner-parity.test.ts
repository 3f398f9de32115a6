import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'parse5';
import { expect, test } from 'vitest';
import { htmlReader } from '../../src/parse/document-readers.ts';
import { read } from './page-samples.ts';

const MANUAL = '/usr/share/doc/python3.11/html';
const HTML = 'http://www.w3.org/1999/xhtml';
const UNSEEN = /^(script|style|title|iframe|noembed|noframes)$/;

function linkOf(node) {
  const attribute = (name) => node.attrs.find((found) => found.name === name && !found.prefix)?.value;
  if (node.tagName === 'a') return attribute('href');
  if (node.namespaceURI !== HTML) return undefined;
  if (node.tagName === 'area') return attribute('href');
  if (node.tagName === 'iframe' || node.tagName === 'frame') return attribute('src');
  return node.tagName === 'link' && /^(next|prev|alternate)$/i.test(attribute('rel')) ? attribute('href') : undefined;
}

/** What parse5 finds with scripting disabled. The tree builder clones and moves elements, so links go by position. */
function byParse5(markup, sourceCodeLocationInfo) {
  const links = new Map();
  let title = null;
  let text = '';
  const visit = (node, seen) => {
    if (node.nodeName === '#text' && seen) text += node.value;
    const link = node.attrs && linkOf(node);
    const position = sourceCodeLocationInfo ? node.sourceCodeLocation?.startOffset : links.size;
    if (link !== undefined && position !== undefined) links.set(position, link);
    if (node.tagName === 'title' && node.namespaceURI === HTML) title ??= node.childNodes[0]?.value ?? '';
    for (const child of node.childNodes ?? []) visit(child, seen && !UNSEEN.test(node.nodeName));
  };
  visit(parse(markup, { scriptingEnabled: false, sourceCodeLocationInfo }), true);
  return {
    links: [...links].sort(([a], [b]) => a - b).map(([, link]) => link),
    title: title?.replace(/[\t\n\f\r ]+/g, ' ').replace(/^ | $/g, '') || null,
    ink: text.replace(/[\0- ]/g, ''),
  };
}

function byScanner(markup) {
  const { links, title } = read(markup);
  return { links, title, ink: htmlReader.text({ bytes: Buffer.from(markup), charset: 'utf-8' }).replace(/[ \n]/g, '') };
}

const joined = (part, maxLength) => fc.array(part, { maxLength, size: 'max' }).map((parts) => parts.join(''));

test('broken markup gives the links, title and text that parse5 gives', () => {
  const piece = fc.constantFrom(
    ...`<a|<A|<a href=|<a href="|<a href='/q'>|<area href=|<iframe src=|</iframe>|</a>|<link rel=next href=|href|HREF=|x=|
      <title>|</title>|</TITLE|<script>|</script>|<script|</script|<style>|</style>|<textarea>|</textarea>|<xmp>|</xmp>|
      <noscript>|</noscript>|<noembed>|</noembed>|<template>|</template>|<p>|</p>|<div|<b>|<br/>|<abbr href=z>|<a-b|
      <!--|-->|--!>|<!|<?|</|<!doctype html>|<![CDATA[|]]>|<|>|>|>|"|'|=|/|-|!| | |\t|\r|\r\n|\f|/path|word|é|語|
      &|&amp;|&amp|&copy|&#47;|&#x2F|&#128;|&notit;|&nGt;|&Aacute;|&aacute;|;`.split(/\|(?:\n +)?/),
  );
  const agrees = (markup) => {
    expect(byScanner(markup)).toEqual(byParse5(markup, true));
  };
  fc.assert(fc.property(joined(piece, 30), agrees), { seed: 1, numRuns: Number(process.env.RUNS ?? 5000) });
});

test('nested HTML, SVG and MathML give the links and title that parse5 gives', () => {
  const wrap = (names, inner) =>
    fc.tuple(fc.constantFrom(...names), joined(inner, 3)).map(([name, content]) => `<${name}>${content}</${name}>`);
  const link = fc.nat(999).map((number) => `<a href="/${number}">x</a>`);
  const depth = { maxDepth: 4, depthIdentifier: 'tree' };
  const { html } = fc.letrec((tie) => ({
    html: fc.oneof(
      depth,
      link,
      fc.nat(9).map((number) => `<title>t${number}</title>`),
      wrap(['style', 'script', 'textarea'], link),
      wrap(['div', 'span', 'template', 'nav'], tie('html')),
      wrap(['svg'], tie('svg')),
      wrap(['math'], wrap(['mi', 'mtext'], tie('html'))),
    ),
    svg: fc.oneof(
      depth,
      link,
      fc.constantFrom('<title/>', '<style/>', '<svg/>', '<title>icon</title>', '<![CDATA[ > <a href=/no> ]]>'),
      wrap(['g', 'svg', 'style'], tie('svg')),
      wrap(['foreignObject', 'desc'], tie('html')),
    ),
  }));
  const agrees = (markup) => {
    const { links, title } = byParse5(markup, true);
    expect(read(markup)).toMatchObject({ links, title });
  };
  fc.assert(fc.property(joined(html, 5), agrees), { seed: 2, numRuns: Number(process.env.RUNS ?? 1000) });
});

test.skipIf(!existsSync(MANUAL) && process.env.CI !== 'true')(
  'every page of the Python manual gives the links, title and text that parse5 gives',
  () => {
    const pages = readdirSync(MANUAL, { recursive: true }).filter((name) => name.endsWith('.html'));
    expect(pages.length).toBeGreaterThan(400);
    for (const name of pages) {
      const markup = readFileSync(join(MANUAL, name), 'utf8');
      expect(byScanner(markup), name).toEqual(byParse5(markup, false));
    }
  },
  120_000,
);
