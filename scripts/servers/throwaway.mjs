import { execFile, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

export const run = promisify(execFile);

const START_TIMEOUT_MS = 55_000;

// Its input closes when this process ends, even by SIGKILL. The last line is the server's id, if it is running.
const JANITOR = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then
  kill -s "$1" "$pid"; kill -s CONT "$pid"
  for _ in 1 2 3 4 5; do kill -0 "$pid" || break; sleep 1; done
fi
shift
rm -rf "$@"`;

const handedOut = new Set();

/** Below the range that outgoing connections draw from, so that the port is still free for a restart. */
export async function freePort() {
  for (;;) {
    const port = randomInt(15_000, 32_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const probe = createServer().listen(port, '127.0.0.1');
    try {
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

/** PostgreSQL and PgBouncer refuse to run as root. */
export async function unprivilegedUser() {
  if (process.getuid() !== 0) return {};
  const id = async (flag) => Number((await run('id', [flag, 'nobody'])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

/** Polls until `check` gives something true. */
export async function waitUntil(what, check) {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await check())) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}.`);
    await sleep(25);
  }
}

/** A self-signed certificate for 127.0.0.1 and localhost, which serves as its own authority. */
export async function makeCertificate(directory, user = {}) {
  const [caFile, keyFile] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', keyFile];
  const names = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost'];
  await run('openssl', ['req', '-x509', '-days', '2', '-out', caFile, ...key, ...names], { cwd: directory, ...user });
  return { caFile, keyFile };
}

/**
 * Runs a server in a temporary folder, and removes both when it is stopped or this process ends.
 * `strays` are paths that it leaves outside that folder.
 * `prepare(directory)` gives `{ command, args, isReady({ pid, log }), details }`; `details` joins the handle.
 */
export async function startThrowaway({ name, user = {}, killSignal = 'KILL', strays = [] }, prepare) {
  const directory = mkdtempSync(join(tmpdir(), `treadlight-${name}-`));
  const logFile = join(directory, 'server.log');
  const log = () => readFileSync(logFile, 'utf8');
  const janitor = spawn('/bin/sh', ['-c', JANITOR, 'janitor', killSignal, directory, ...strays], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const cleaned = once(janitor, 'exit');
  let recipe;
  let child = null;

  async function launch() {
    const output = openSync(logFile, 'w');
    // Detached, so that Ctrl-C lets its clients finish first.
    const options = { cwd: directory, detached: true, stdio: ['ignore', output, output], ...user };
    const started = spawn(recipe.command, recipe.args, options);
    closeSync(output);
    await once(started, 'spawn');
    child = started;
    janitor.stdin.write(`${started.pid}\n`);
    started.once('exit', () => {
      child = null;
      janitor.stdin.write('\n');
    });
    await waitUntil(`${name} to start`, () => {
      if (!child) throw new Error(`${name} ended as it started:\n${log().slice(-2000)}`);
      return recipe.isReady({ pid: started.pid, log });
    });
  }

  async function kill() {
    if (!child) return;
    const exited = once(child, 'exit');
    child.kill(`SIG${killSignal}`);
    child.kill('SIGCONT');
    await exited;
  }

  async function stop() {
    await kill();
    janitor.stdin.end();
    await cleaned;
  }

  try {
    if (user.uid !== undefined) chownSync(directory, user.uid, user.gid);
    recipe = await prepare(directory);
    await launch();
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    ...recipe.details,
    directory,
    /** Null while it is down. */
    get pid() {
      return child?.pid ?? null;
    },
    /** Ends it as a crash would, and keeps its data. */
    kill,
    /** Starts it again on the same port and data, killing it first if it runs. */
    restart: () => kill().then(launch),
    stop,
  };
}
