import type { Connection } from '../connection.ts';
import { Failure } from '../failure.ts';
import { HeadReader } from '../h1/head-reader.ts';

/** Sends a `CONNECT` request to an HTTP proxy, and waits until the tunnel is open. */
export function openConnectTunnel(connection: Connection, request: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const reader = new HeadReader();
    connection.listener = {
      onData(chunk) {
        const taken = reader.push(chunk);
        const status = reader.parsed?.head.status;
        if (reader.problem !== null) reject(reader.problem);
        else if (status === undefined) return;
        else if (status >= 300)
          reject(new Failure(status === 407 ? 'proxy-login' : 'connect', `CONNECT was refused with status ${status}`));
        else if (taken < chunk.length) reject('stray bytes followed the answer to CONNECT');
        else resolve();
      },
      onClose: (error) => reject(error ?? 'closed without answering CONNECT'),
    };
    connection.socket.write(request, 'latin1');
  });
}
