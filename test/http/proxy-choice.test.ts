import { expect, test } from 'vitest';
import { endpointOf } from '../../src/http/endpoint.ts';
import { ProxyChoice } from '../../src/http/proxies/proxy-choice.ts';

const proxyFor = (url, variables, given = null) => new ProxyChoice(given, variables).proxyFor(endpointOf(url));

test.each([
  ['http://gate:3128', { kind: 'http', secure: false, host: 'gate', port: 3128, authorizationLine: '' }],
  ['gate.corp:3128', { kind: 'http', host: 'gate.corp', port: 3128 }],
  [' "HTTP://Gate:3128/"\r', { kind: 'http', host: 'gate', port: 3128 }],
  ['https://gate', { secure: true, port: 443 }],
  ['[::1]:8080', { host: '::1', port: 8080 }],
  ['joe:p%40ss@gate:1', { username: 'joe', password: 'p@ss', host: 'gate' }],
  ['http://CORP\\joe:a#b/c@d:100%@gate:1/', { username: 'CORP\\joe', password: 'a#b/c@d:100%', host: 'gate', port: 1 }],
  ['http://joe@corp.test:pass@gate:1', { username: 'joe@corp.test', password: 'pass', host: 'gate' }],
  ['socks5://gate', { kind: 'socks5', port: 1080 }],
  ['socks5h://joe:pass@gate:80', { kind: 'socks5h', port: 80, password: 'pass', authorizationLine: '' }],
  ['socks://127.0.0.1:9050/', { kind: 'socks5h', port: 9050 }],
])('reads the proxy %j', (value, proxy) =>
  expect(proxyFor('https://a.test', { HTTPS_PROXY: value })).toMatchObject(proxy),
);

test.each([
  'socks4://joe:secret@gate',
  'joe:secret@gate:port',
  'http://',
  'http//gate:1',
  'gate one',
  `socks5://joe:${'secret'.repeat(50)}@gate`,
])('refuses the proxy %j by the name of its variable, without showing its password', (value) =>
  expect(() => new ProxyChoice(null, { https_proxy: value })).toThrow(/^https_proxy (?!.*secret)/),
);

test.each([
  [{}, null, [undefined, undefined]],
  [{ HTTP_PROXY: 'a' }, null, ['a', undefined]],
  [{ HTTPS_PROXY: 'a', https_proxy: 'b', ALL_PROXY: 'c' }, null, ['c', 'b']],
  [{ HTTP_PROXY: 'a', http_proxy: '', HTTPS_PROXY: '""' }, null, ['a', undefined]],
  [{ HTTP_PROXY: 'not read' }, 'http://given', ['given', 'given']],
  [{ no_proxy: 'a.test' }, 'http://given', [undefined, undefined]],
])('with %j and --proxy %s, http and https go through %j', (variables, given, hosts) =>
  expect(['http://a.test', 'https://a.test'].map((url) => proxyFor(url, variables, given)?.host)).toEqual(hosts),
);

test.each([
  ...[
    'a.test',
    '.a.test',
    '*.a.test',
    '*a.test',
    'A.Test.',
    'https://a.test/',
    'x, a.test ,',
    'x;a.test',
    "'x' 'a.test'",
  ].map((list) => [list, ['a.test', 'www.a.test.', 'a.test:8443'], ['not-a.test', 'a.test.other']]),
  ['*', ['a.test', '[::1]'], []],
  ['a.test:8443,b.test:443', ['a.test:8443', 'b.test'], ['a.test', 'b.test:8443']],
  ['bücher.test', ['xn--bcher-kva.test'], ['bucher.test']],
  ['localhost,127.0.0.1,::1', ['localhost', '127.0.0.1:8', '[0::1]'], ['127.0.0.10', 'a.test']],
  ['[::1]:8,[fd00::2]', ['[::1]:8', '[fd00::2]'], ['[::1]']],
  ['10.0.0.0/8,fd00::/8', ['10.2.3.4', '[fd00::1]'], ['11.0.0.1', '10.test']],
  ['10.*,192.168.*.*,172.16.', ['10.2.3.4', '192.168.0.1', '172.16.0.1'], ['100.0.0.1', '10.a.test', '172.160.0.1']],
  ['<local>', ['wiki'], ['a.test', '[::1]']],
])('NO_PROXY=%s exempts %j and not %j', (list, exempt, others) => {
  const isExempt = (host) => proxyFor(`https://${host}`, { ALL_PROXY: 'gate', NO_PROXY: list }) === null;
  expect([...exempt, ...others].filter(isExempt)).toEqual(exempt);
});

test.each(['10.0.0.0/33', 'a.*.test', 'a.test/path', 'a.test:x'])('NO_PROXY=%s is refused', (entry) =>
  expect(() => new ProxyChoice('http://gate', { NO_PROXY: `localhost,${entry}` })).toThrow(`NO_PROXY has "${entry}"`),
);
