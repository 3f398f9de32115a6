import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A SOCKS5 proxy for one test. Every tunnel leads to its port on 127.0.0.1, but none is given to the hosts in `refuses`. */
export async function startSocksProxy({ login = null, refuses = [] } = {}) {
  const asked = [];
  const sockets = [];
  const server = createServer(async (socket) => {
    sockets.push(socket.on('error', () => {}));
    const next = () => new Promise((resolve) => socket.once('data', resolve));
    const methods = (await next()).subarray(2);
    if (login && !methods.includes(2)) return socket.end(Buffer.from([5, 255]));
    socket.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const given = await next();
      const userEnd = 2 + given[1];
      if (`${given.subarray(2, userEnd)}:${given.subarray(userEnd + 1)}` !== login)
        return socket.end(Buffer.from([1, 1]));
      socket.write(Buffer.from([1, 0]));
    }
    const request = await next();
    const host = request[3] === 3 ? String(request.subarray(5, -2)) : request.subarray(4, -2).join('.');
    asked.push(host);
    const answer = (code) => Buffer.from([5, code, 0, 1, 0, 0, 0, 0, 0, 0]);
    if (refuses.includes(host)) return socket.end(answer(5));
    const upstream = connect(request.readUInt16BE(request.length - 2), '127.0.0.1').on('error', () => socket.destroy());
    socket.on('close', () => upstream.destroy());
    socket.write(answer(0));
    socket.pipe(upstream).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(stop);
  return { authority: `127.0.0.1:${server.address().port}`, asked, sockets, stop };
}
