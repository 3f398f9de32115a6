import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** As Treadlight begins a transaction, and as a Citus coordinator does. */
const BEGINS = ['BEGIN\0', 'BEGIN TRANSACTION'];

/** Stands between clients and a server on loopback, and fails as a network does. */
export async function startRelay(serverPort) {
  const links = new Set();
  let cutting = null;
  let statements = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: serverPort, host: '127.0.0.1', noDelay: true });
    const link = { silent: false, marked: false, losesAnswer: false, cut };
    function cut() {
      links.delete(link);
      client.destroy();
      upstream.destroy();
    }
    links.add(link);
    for (const socket of [client, upstream]) socket.on('error', cut).on('end', cut);
    client.on('data', (bytes) => {
      if (link.silent) return;
      statements++;
      if (BEGINS.some((begin) => bytes.includes(begin))) link.marked = false;
      if (cutting && bytes.includes(cutting.mark)) link.marked = true;
      if (cutting && link.marked && bytes.includes(cutting.command)) {
        const { applied, done } = cutting;
        cutting = null;
        done();
        if (!applied) return cut();
        link.losesAnswer = true;
      }
      upstream.write(bytes);
    });
    upstream.on('data', (bytes) => {
      if (link.losesAnswer) cut();
      else if (!link.silent) client.write(bytes);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: server.address().port,
    /** Clients wait for each answer, so one arrival is one statement. */
    statements: () => statements,
    /** The connections that are open now stay open, and carry nothing more. */
    silence() {
      for (const link of links) link.silent = true;
    },
    /** Cuts the next transaction that sends `mark`, at its COMMIT: after the server has `applied` it, or before. */
    cutCommit: (mark, applied) =>
      new Promise((done) => {
        cutting = { mark, applied, done, command: 'COMMIT\0' };
      }),
    /** Cuts the next two-phase commit that sends `mark`, once the server has prepared it. */
    cutPrepared: (mark) =>
      new Promise((done) => {
        cutting = { mark, applied: false, done, command: 'COMMIT PREPARED' };
      }),
    async stop() {
      for (const link of links) link.cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
