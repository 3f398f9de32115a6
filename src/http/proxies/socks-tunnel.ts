import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { messageOf } from '../../core/errors.ts';
import type { Connection } from '../connection.ts';
import { Failure } from '../failure.ts';
import { MAX_SOCKS_FIELD_BYTES, type ProxyServer } from './proxy-server.ts';

/** Asks a SOCKS5 proxy to lead `connection` on to a name or an address. Rejects with a `Failure`. */
export async function openSocksTunnel(
  connection: Connection,
  proxy: ProxyServer,
  destination: { host: string; port: number },
  timeoutMs: number,
): Promise<void> {
  // The library would throw where nothing can catch it.
  if (destination.host.length > MAX_SOCKS_FIELD_BYTES) throw new Failure('dns', 'the name is too long');
  // The library reads `data` events, which a connection's socket does not emit.
  const stream = new Duplex({
    read() {},
    write(chunk: Buffer, _, done) {
      connection.socket.write(chunk);
      done();
    },
  });
  connection.listener = { onData: (chunk) => stream.push(Buffer.from(chunk)), onClose: () => stream.destroy() };
  const { SocksClient } = await import('socks');
  if (stream.destroyed) throw new Failure('connect', 'closed before the SOCKS5 handshake');
  try {
    await SocksClient.createConnection({
      command: 'connect',
      proxy: { type: 5, host: proxy.host, port: proxy.port, userId: proxy.username, password: proxy.password },
      destination,
      existing_socket: stream as Socket,
      timeout: Math.min(timeoutMs, 2 ** 31 - 1),
    });
  } catch (error) {
    const message = messageOf(error);
    throw new Failure(/authentication/i.test(message) ? 'proxy-login' : 'connect', message);
  }
}
