import { expect, test } from 'vitest';
import { addressGuard, allowNetFor } from '../../src/http/address-guard.ts';

const words = (text) => text.trim().split(/\s+/);
const NOT_PUBLIC = words(`
  0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.9 169.254.0.1 169.254.169.254 168.63.129.16
  172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 198.19.255.255 198.51.100.1
  203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
  :: ::1 ::127.0.0.1 ::8.8.8.8 ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:a00:1 64:ff9b::10.0.0.1 64:ff9b::7f00:1
  64:ff9b:1::808:808 100::1 2001::1 2001:2::1 2001:db8::1 2002:7f00:1:: 3fff::1 5f00::1 4000::1 fc00::1 fd00:ec2::254
  fe80::1 fe80::1%eth0 fec0::1 ff02::1`);

test.each(NOT_PUBLIC)('%s is not public, until the suggested flag is given', (address) => {
  expect(addressGuard([])(address)).toBe(false);
  expect(addressGuard([allowNetFor(address)])(address)).toBe(true);
});

test.each(
  words(`1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0
  223.255.255.255 2606:4700::1111 2001:4860:4860::8888 ::ffff:8.8.8.8 64:ff9b::808:808`),
)('%s is public', (address) => expect(addressGuard([])(address)).toBe(true));

test.each(['', 'example.com', '0x8.8.8.8', '010.8.8.8', '134744072', '8.8.8', '[::1]'])('%j is no address', (text) =>
  expect(addressGuard(['0.0.0.0/0', '::/0'])(text)).toBe(false),
);

test('the suggestion is narrow', () => {
  expect(['127.9.0.1', '::1', '::ffff:10.1.2.3', 'fd00::5'].map(allowNetFor)).toEqual([
    'loopback',
    'loopback',
    '10.1.2.3/32',
    'fd00::5/128',
  ]);
});

test('a range allows only itself', () => {
  const allows = addressGuard(['127.0.0.0/13', 'fd00::/64', '::ffff:10.1.0.0/112']);
  const inside = ['127.7.255.255', '::ffff:127.3.0.1', 'fd00::9', '10.1.2.3'];
  expect([...inside, '127.8.0.0', '::1', 'fd00:0:0:1::', '10.2.0.0', '64:ff9b::7f00:1'].filter(allows)).toEqual(inside);
});

test.each(['', 'lan', '10.0.0.0/33', '10/8', '::/129', '10.0.0.0/', '10.0.0.0/8/8'])('%j is no range', (entry) =>
  expect(() => addressGuard([entry])).toThrow(/--allow-net .* such as/),
);
