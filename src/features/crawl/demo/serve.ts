import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { demoSites, NOT_FOUND, type SiteName } from './sites.ts';

const ADDRESSES: Record<SiteName, string> = { garden: '127.0.0.1', journal: '127.0.0.2', shop: '127.0.0.3' };

async function listen(address: string): Promise<Server> {
  const server = createServer().listen(0, address);
  await once(server, 'listening');
  return server;
}

/** Each site gets a loopback address of its own or, where only 127.0.0.1 can be bound (as on macOS), a port on that. */
export async function withDemoWeb(use: (origins: Record<SiteName, string>) => Promise<void>): Promise<void> {
  const servers = new Map<SiteName, Server>();
  const origins = {} as Record<SiteName, string>;
  for (const [name, wanted] of Object.entries(ADDRESSES) as [SiteName, string][]) {
    const server = await listen(wanted).catch(() => listen('127.0.0.1'));
    const { address, port } = server.address() as AddressInfo;
    servers.set(name, server);
    origins[name] = `http://${address}:${port}`;
  }
  const sites = demoSites(origins);
  for (const [name, server] of servers) {
    const replies = new Map(Object.entries(sites[name]));
    server.on('request', (request, response) => {
      const { status, headers, body } = replies.get(request.url ?? '') ?? NOT_FOUND;
      response.writeHead(status, headers).end(body);
    });
  }
  await use(origins).finally(() => {
    for (const server of servers.values()) server.close().closeAllConnections();
  });
}
