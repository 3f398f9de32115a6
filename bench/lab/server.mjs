// One process of the lab web, which start.mjs drives by messages. It serves the hosts from `first` up to `end`.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { createServer } from 'node:net';
import { HOSTS_PER_SUBNET, hostAddress } from './addresses.mjs';
import { Referee } from './referee.mjs';
import { appSite, folderSite, generatedSite, savedPagesSite } from './sites.mjs';

const ROBOTS = 'User-agent: *\nDisallow: /private/\n';
const web = JSON.parse(process.argv[2]);
const referee = new Referee(web.delayMs);
const hostByAddress = new Map();
const portBySubnet = new Map();

const subnetOf = (host) => Math.floor(host / HOSTS_PER_SUBNET);
const originOf = (host) => `${web.tls ? 'https' : 'http'}://${hostAddress(host)}:${portBySubnet.get(subnetOf(host))}`;
// Links stay among this process's hosts, whose ports it knows.
const linked = { ...web, hosts: web.end - web.first, originOf: (index) => originOf(web.first + index) };
const makeSite = (web.savedPages && savedPagesSite) || (web.isApp && appSite) || generatedSite;
const site = web.folder ? folderSite(web.folder) : makeSite(linked);

function serve(request, response) {
  const host = hostByAddress.get(request.socket.localAddress);
  const finish = referee.begin(host);
  const answer = () => {
    const isCoded = web.coding !== null && Boolean(request.headers['accept-encoding']?.includes(web.coding));
    const reply = site.reply(host, request.url, isCoded);
    finish(request.url, reply, request.socket.writable);
    if (request.url === '/robots.txt') return response.setHeader('content-type', 'text/plain').end(ROBOTS);
    if (!reply) return response.writeHead(404, { 'content-length': 0 }).end();
    if (reply.isStatic) response.setHeader('cache-control', 'max-age=3600');
    if (isCoded) response.setHeader('content-encoding', web.coding);
    response.writeHead(200, { 'content-type': reply.type, 'content-length': reply.body.length }).end(reply.body);
  };
  if (web.latencyMs > 0) setTimeout(answer, web.latencyMs);
  else answer();
}

const tls = web.tls && { key: readFileSync(web.tls.key), cert: readFileSync(web.tls.cert) };
const server = (tls ? https : http).createServer({ keepAliveTimeout: 30_000, ...tls }, serve);

async function listen(host) {
  const listener = createServer({ noDelay: true }, (socket) => server.emit('connection', socket));
  // A port for each subnet: binding takes time in proportion to the listeners that share one.
  await once(listener.listen(portBySubnet.get(subnetOf(host)) ?? 0, hostAddress(host)), 'listening');
  portBySubnet.set(subnetOf(host), listener.address().port);
  hostByAddress.set(hostAddress(host), host);
}

const hosts = Array.from({ length: web.end - web.first }, (_, index) => web.first + index);
// A refusing host has no listener. Its port is one that its neighbours hold, so no other program answers there.
const refuses = (host) => web.refuseEvery > 0 && (host % HOSTS_PER_SUBNET) % web.refuseEvery === 1;
for (const host of hosts) if (!refuses(host)) await listen(host);

process.on('disconnect', () => process.exit());
process.on('message', () => {
  const { tally, pageTimes, firstRequestAt } = referee;
  process.send({ tally, pageTimes, firstRequestAt });
  referee.firstRequestAt = null;
});
const expected = Math.round(hostByAddress.size * site.pages);
process.send({ seeds: hosts.map((host) => originOf(host) + site.home), expected });
