import { constants, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { codeOf, TreadlightError } from '../model/errors.ts';
import { BoundedMap } from './bounded-map.ts';
import type { Connection } from './connection.ts';
import type { Endpoint } from './endpoint.ts';
import { Failure, failureFrom } from './failure.ts';

const MAX_SESSIONS = 2000;
const MAX_SESSION_BYTES = 8192;

export function checkCertificates(pem: string): void {
  try {
    new X509Certificate(pem);
  } catch {
    throw new TreadlightError('invalid-setting', '--ca-file holds no certificate: give a file in PEM format.');
  }
}

/** Naming any authority makes Node forget all of its own. */
function defaultAuthorities(): string[] {
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  try {
    return extra ? [...rootCertificates, readFileSync(extra, 'utf8')] : [...rootCertificates];
  } catch {
    return [...rootCertificates];
  }
}

function handshakeFailure(error: Error | null): Failure {
  if (error === null || codeOf(error) === 'ECONNRESET' || 'syscall' in error)
    return failureFrom(error ?? 'closed during the TLS handshake', 'connect');
  // OpenSSL's own message is mostly source locations.
  return new Failure('tls', 'library' in error && 'reason' in error ? String(error.reason) : error.message);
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

  /** Rejects with a `Failure`. `opened` hears of the new connection at once, so that it can be closed early. */
  handshake(plain: Connection, { origin, host }: Endpoint, opened: (secure: Connection) => void): Promise<Connection> {
    this.#context ??= createSecureContext({
      ca: this.#ca === null ? undefined : [...defaultAuthorities(), this.#ca],
      // Browsers still talk to servers that predate secure renegotiation.
      secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT,
    });
    const connection = plain.secured({
      host,
      servername: isIP(host) === 0 ? host.replace(/\.$/, '') : undefined,
      secureContext: this.#context,
      session: this.#sessions.get(origin),
      ALPNProtocols: ['http/1.1'],
      rejectUnauthorized: true,
    });
    opened(connection);
    return new Promise((resolve, reject) => {
      const fail = (error: Error | null): void => {
        this.#sessions.delete(origin);
        reject(handshakeFailure(error));
      };
      connection.listener = { onData: () => fail(null), onClose: fail };
      connection.socket.once('secureConnect', () => resolve(connection));
      // A resumed session skips the name check. Node announces a session only once its certificate has passed.
      connection.socket.on('session', (session: Buffer) => {
        if (session.length <= MAX_SESSION_BYTES) this.#sessions.set(origin, session);
      });
    });
  }
}
