import { constants, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { createSecureContext, type SecureContext, type TLSSocket } from 'node:tls';
import { BoundedMap } from '../core/bounded-map.ts';
import { codeOf, orNull, TreadlightError } from '../core/errors.ts';
import type { Connection } from './connection.ts';
import type { Endpoint } from './endpoint.ts';
import { Failure, failureFrom } from './failure.ts';
import type { Protocol } from './transport.ts';

const MAX_SESSIONS = 2000;
const MAX_SESSION_BYTES = 8192;
const TRANSIENT = /alert|bad record mac|unexpected eof/;

export function checkCertificates(pem: string): void {
  if (orNull(() => new X509Certificate(pem))) return;
  throw new TreadlightError('invalid-setting', '--ca-file holds no certificate: give a file in PEM format.');
}

function contextTrusting(ca: string | null): SecureContext {
  // Browsers still talk to servers that predate secure renegotiation.
  const secure = createSecureContext({ secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT });
  if (ca === null) return secure;
  // The `ca` option would replace the authorities in use, and those of --use-openssl-ca cannot be listed.
  secure.context.addCACert(ca);
  // Node 20 drops NODE_EXTRA_CA_CERTS from a context once an authority is added. It has warned of an unreadable file.
  const extra = orNull(() => readFileSync(process.env.NODE_EXTRA_CA_CERTS ?? '', 'utf8'));
  if (extra !== null) secure.context.addCACert(extra);
  return secure;
}

function handshakeFailure(error: Error | null): Failure {
  if (error === null || codeOf(error) === 'ECONNRESET' || 'syscall' in error)
    return failureFrom(error ?? 'closed during the TLS handshake', 'connect');
  // OpenSSL's own message is mostly source locations.
  if (!('library' in error && 'reason' in error)) return new Failure('tls', error.message);
  const reason = String(error.reason);
  return new Failure(TRANSIENT.test(reason) ? 'tls-alert' : 'tls', reason);
}

/** Verified TLS with one shared context, resuming each origin's last session. */
export class TlsClient {
  readonly #ca: string | null;
  readonly #sessions = new BoundedMap<Buffer>(MAX_SESSIONS);
  #context: SecureContext | undefined;

  constructor(ca: string | null) {
    if (ca !== null) checkCertificates(ca);
    this.#ca = ca;
  }

  /**
   * Rejects with a `Failure`. `opened` hears of the new connection at once, so that it can be closed early.
   * `ready` is called before anything more is read, with the protocol that the server chose, and gives the result.
   */
  handshake<T>(
    plain: Connection,
    { origin, host }: Endpoint,
    protocols: Protocol[],
    opened: (secure: Connection) => void,
    ready: (secure: Connection, protocol: Protocol) => T,
  ): Promise<T> {
    this.#context ??= contextTrusting(this.#ca);
    const connection = plain.secured({
      host,
      servername: isIP(host) === 0 ? host.replace(/\.$/, '') : undefined,
      secureContext: this.#context,
      session: this.#sessions.get(origin),
      ALPNProtocols: protocols,
      rejectUnauthorized: true,
    });
    opened(connection);
    return new Promise((resolve, reject) => {
      const fail = (error: Error | null): void => {
        this.#sessions.delete(origin);
        reject(handshakeFailure(error));
      };
      connection.listener = { onData: () => fail(null), onClose: fail };
      connection.socket.once('secureConnect', () => {
        try {
          resolve(ready(connection, (connection.socket as TLSSocket).alpnProtocol === 'h2' ? 'h2' : 'http/1.1'));
        } catch (error) {
          reject(failureFrom(error, 'connect'));
        }
      });
      // A resumed session skips the name check. Node announces a session only once its certificate has passed.
      connection.socket.on('session', (session: Buffer) => {
        if (session.length <= MAX_SESSION_BYTES) this.#sessions.set(origin, session);
      });
    });
  }
}
