import { brotliCompressSync, deflateRawSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { startSite as startRawSite } from '../http/harness.ts';
import { describeOnBothStores, newStore, outcomesOf, recordsOf } from '../support/crawl.ts';
import { describeOverBothProtocols } from '../support/http2.ts';
import { links, prose } from '../support/site.ts';
import { zstd } from '../support/zstd.ts';

const OK = 'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n';
const raw = (bytes) => Buffer.from(bytes).toString('latin1');
const html = (body, type = 'text/html') => `HTTP/1.1 200 OK\r\nContent-Type: ${type}\r\n\r\n${body}`;
const coded = (coding, bytes) => `${OK}Content-Encoding: ${coding}\r\n\r\n${raw(bytes)}`;
const chunked = (body, extension = ' ;x=y') => `${body.length.toString(16).toUpperCase()}${extension}\r\n${body}\r\n`;

/** Crawls a page that links to each path. An answer is sent as it is, and the connection closed; or it takes the socket. */
async function crawlAnswers(store, answers, options = {}, startSite = startRawSite) {
  const all = { '/': html(links(...Object.keys(answers))), ...answers };
  const pathOf = (head) => head.split(' ')[1];
  const site = await startSite((socket, head) => {
    const answer = all[pathOf(head)] ?? 'HTTP/1.1 404 Not Found\r\n\r\n';
    if (typeof answer === 'function') answer(socket);
    else socket.end(answer, 'latin1');
  });
  const crawl = await store.crawl(site.url, options);
  return { site, crawl, paths: site.requests.map(pathOf) };
}

const SLOPPY_HEADS = {
  folded: (body) => `HTTP/1.1 200 OK\r\nContent-Type:\r\n\ttext/html\r\nno colon here\r\n: no name\r\n\r\n${body}`,
  'no-reason': (body) => `\r\nHTTP/1.0 200\ncontent-type : TEXT/HTML;\r\n\n${body}`,
  'many-headers': (body) => `${OK}${'X-Pad: abcdefghijklmnopqrstuvwxyz\r\n'.repeat(4000)}\r\n${body}`,
  'length-list': (body) => `${OK}Content-Length: ${body.length}, ${body.length}\r\n\r\n${body}`,
  'length-and-chunks': (body) =>
    `${OK}Content-Length: 3\r\nTransfer-Encoding: Chunked\r\n\r\n${chunked(body)}0\r\n\r\n`,
  informational: (body) => `HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early\r\nLink: </x>\r\n\r\n${OK}\r\n${body}`,
  'bad-cookies': (body) => `${OK}Set-Cookie: =;;\0; Domain=com\r\nSet-Cookie: a=${'b'.repeat(9000)}\r\n\r\n${body}`,
};

const SLOPPY_BODIES = {
  'plain-type': (body) => html(body, 'text/plain'),
  'binary-type': (body) => html(body, 'application/octet-stream'),
  'nonsense-type': (body) => html(body, 'html'),
  zstd: (body) => coded('zstd', zstd(body)),
  'zstd-as-gzip': (body) => coded('gzip', zstd(body)),
  'gzip-as-deflate': (body) => coded('deflate', gzipSync(body)),
  'raw-as-gzip': (body) => coded('x-gzip', deflateRawSync(body)),
  'plain-as-br': (body) => coded('br', body),
  stacked: (body) => coded('gzip, br', brotliCompressSync(gzipSync(body))),
  unlabelled: (body) => html(raw(gzipSync(body))),
  'no-trailer': (body) => coded('gzip', gzipSync(body).subarray(0, -8)),
  'utf-16be': (body) => html(raw(Buffer.from(`\ufeff${body}`, 'utf16le').swap16())),
};

describeOverBothProtocols('a reply', { startSite: startRawSite, newStore }, ({ startSite, newStore, isHttp2 }) => {
  const crawlHere = (answers, options) => crawlAnswers(newStore(), answers, options, startSite);

  test('what a browser shows is stored at the first attempt, and its links are followed', async () => {
    const sloppy = { ...(!isHttp2 && SLOPPY_HEADS), ...SLOPPY_BODIES };
    const names = Object.keys(sloppy);
    const answers = names.map((name) => [`/${name}`, sloppy[name](`<html><p>${prose(name)}${links(`/${name}/next`)}`)]);
    const { site, crawl } = await crawlHere(Object.fromEntries(answers));
    const records = await recordsOf(crawl, site);
    const isRead = (name) => records[`/${name}`].outcome === 'stored' && records[`/${name}`].attempts === 1;
    expect(names.filter((name) => !isRead(name) || !records[`/${name}/next`])).toEqual([]);
  });

  test('a body that is cut short is retried, then kept with its links', async () => {
    const { site, crawl } = await crawlHere({
      '/chunks': `${OK}Transfer-Encoding: chunked\r\n\r\n${chunked(links('/next'), isHttp2 ? '' : undefined)}`,
    });
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/chunks': { outcome: 'stored', reason: 'truncated', attempts: 3 },
      '/next': { status: 404 },
    });
  });

  test('a hostile reply costs only its own URL', async () => {
    const flood = (start, piece) => (socket) => {
      const more = () => socket.destroyed || socket.write(piece.repeat(1000), more);
      socket.write(start, more);
    };
    const { site, crawl } = await crawlHere(
      {
        ...(!isHttp2 && {
          '/headers': flood(OK, 'X: y\r\n'),
          '/continues': flood('', 'HTTP/1.1 100 Continue\r\n\r\n'),
          '/noise': '\0\xff\x16\x03 not HTTP at all',
        }),
        '/chunks': flood(`${OK}Transfer-Encoding: chunked\r\n\r\n`, '8\r\nabcdefgh\r\n'),
        '/promise': `${OK}Content-Length: 99999999999999\r\n\r\n`,
        '/bomb': coded('gzip, gzip', gzipSync(gzipSync(Buffer.alloc(30 << 20, ' ')))),
        '/zstd-bomb': coded('zstd', zstd(Buffer.alloc(30 << 20, ' '))),
        '/file': 'HTTP/1.1 302 Found\r\nLocation: file:///absent\r\n\r\n',
        '/nesting': html('<div><svg><a '.repeat(50_000)),
      },
      { maxSize: '1MB' },
    );
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      ...(!isHttp2 && {
        '/headers': 'failed bad-response',
        '/continues': 'failed bad-response',
        '/noise': 'failed bad-response',
      }),
      '/chunks': 'failed too-large',
      '/promise': 'failed too-large',
      '/bomb': 'failed too-large',
      '/zstd-bomb': 'failed too-large',
      '/file': 'failed bad-response',
      '/nesting': 'stored',
    });
  });

  test('text is read in its encoding, and a query is sent in it', async () => {
    const { site, crawl, paths } = await crawlHere({
      '/sjis': html(`<title>\x93\xfa\x96\x7b</title>${links('/\x93\xfa?q=\x93\xfa')}`, 'text/html; charset="x-sjis"'),
      '/gbk': html('<meta http-equiv=content-type content="text/html;charset=gb2312"><title>\xd6\xd0</title>'),
      '/jis': html('<title>\x1b$BF|\x1b(B</title>', 'text/html; charset=iso-2022-jp'),
      '/undeclared': html(raw(`<title>Żółć</title>${links('http://bücher.invalid/')}`)),
      '/unknown': html('<meta charset=koi8-r><title>\xe4\xc1</title>', 'text/html; charset=none'),
    });
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/sjis': { title: '日本' },
      '/gbk': { title: '中' },
      '/jis': { title: '日' },
      '/undeclared': { title: 'Żółć' },
      '/unknown': { title: 'Да' },
      'http://xn--bcher-kva.invalid/': { reason: 'scope' },
    });
    expect(paths).toContain('/%E6%97%A5?q=%93%FA');
  });
});

test('refreshes, frames and related links are followed, and style sheets are not', async () => {
  const { paths } = await crawlAnswers(newStore(), {
    '/frames': html('<frameset><frame src=/1><frame src="/2"></frameset>'),
    '/refresh': html('<META HTTP-EQUIV="refresh" CONTENT="5;url = /3">'),
    '/related': html(
      '<link rel=NEXT href=/4><link rel="prev" href=/5><link rel=alternate hreflang=de href=/6>' +
        '<link rel="alternate stylesheet" href=/7>',
    ),
  });
  expect(paths.filter((path) => /\d/.test(path)).sort()).toEqual(['/1', '/2', '/3', '/4', '/5', '/6']);
});

describeOnBothStores('what a database cannot hold', (newStore) => {
  test('never reaches it', async () => {
    const odd = 'a\0b\ud800c';
    const tags = `<html lang="${odd}"><title>${odd}</title><meta name=description content="${odd}">`;
    const [long, tooLong] = [500, 900].map((words) => `/${prose('long', words).replaceAll(' ', '-')}`);
    const body = `\ufeff${tags}<link rel=canonical href="/${odd}">${links(`/${odd}`, '/no', tooLong)}`;
    const { site, crawl } = await crawlAnswers(newStore(), {
      '/robots.txt': html('User-agent: *\nDisallow: /no # \0\xff\nAllow: /\0\nSitemap: /\0\xed\xa0\x80', 'text/plain'),
      '/odd': html(raw(Buffer.from(body, 'utf16le'))),
      '/head': `HTTP/1.1 200 O\0K\r\nContent-Type: text/html;\0\r\nETag: "\0"\r\n\r\n<title>&#0;&#xd800;</title>`,
      '/moved': 'HTTP/1.1 301 Moved\r\nLocation: /to\0\xff\r\n\r\n',
      [long]: html(links('/after-long')),
    });
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/odd': { title: 'a\ufffdb\ufffdc', description: 'a\ufffdb\ufffdc' },
      '/head': { title: '\ufffd\ufffd' },
      '/no': { reason: 'robots' },
      '/after-long': { foundOn: site.origin + long },
      [tooLong]: { reason: 'trap' },
    });
  });
});

test('a page with too many links is named in a warning', async () => {
  const store = newStore();
  await crawlAnswers(store, { '/most': html('<a href=#>'.repeat(50_000)), '/more': html('<a href=#>'.repeat(50_001)) });
  const warnings = store.notices.filter(({ code }) => code === 'page-limit').map(({ message }) => message);
  expect(warnings).toEqual([expect.stringMatching(/\/more: only its first 50,000 links/)]);
});
