import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import { codeOf, TreadlightError } from '../../model/errors.ts';

export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  host: string;
  port: number;
}

/** A connection URL, read as libpq reads it. */
export interface Target {
  servers: Server[];
  user: string;
  password: string | undefined;
  database: string;
  schema: string;
  /** The ways to connect, in the order to try them. */
  transports: (ConnectionOptions | false)[];
  connectTimeoutMs: number;
  applicationName: string;
  options: string | undefined;
  label: string;
}

const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)(?:\/([^?@]*))?(?:\?(.*))?$/is;
const MAX_NAME_BYTES = 63;
const CONNECT_TIMEOUT_MS = 5000;

/** Quotes nothing from the URL, since a misplaced password could be any part of it. */
const badUrl = (problem: string): TreadlightError =>
  new TreadlightError(
    'invalid-setting',
    `The PostgreSQL URL ${problem}. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.`,
  );

function decoded(text = ''): string {
  try {
    if (!text.includes('%00')) return decodeURIComponent(text);
  } catch {}
  throw badUrl('has a bad % escape');
}

function readServer(text: string, defaultPort: string): Server {
  const [, bracketed, plain, portText] = /^(?:\[([^\]]+)\]|([^:]*))(?::(\d*))?$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  const port = Number(portText || defaultPort);
  if (host === undefined || !Number.isInteger(port) || port < 1 || port > 65535) throw badUrl('has a bad host or port');
  return { host: decoded(host) || 'localhost', port };
}

function readTransports(parameter: (name: string) => string | undefined): Target['transports'] {
  const file = (name: string): Buffer | undefined => {
    const path = parameter(name);
    try {
      return path && path !== 'system' ? readFileSync(path) : undefined;
    } catch (error) {
      throw new TreadlightError('invalid-setting', `The ${name} ${path} cannot be read (${codeOf(error)}). Check it.`);
    }
  };
  const mode = parameter('sslmode') ?? (parameter('sslrootcert') === 'system' ? 'verify-full' : 'prefer');
  if (mode === 'disable') return [false];
  const ca = file('sslrootcert');
  const full = { ca, cert: file('sslcert'), key: file('sslkey'), passphrase: parameter('sslpassword') };
  const anyName = { ...full, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
  if (mode === 'allow') return [false, anyName];
  if (mode === 'prefer') return [anyName, false];
  if (mode === 'require' || (mode === 'verify-ca' && ca)) return [anyName];
  if (mode === 'verify-full') return [{ ...full, rejectUnauthorized: true }];
  throw new TreadlightError(
    'invalid-setting',
    'The sslmode cannot be used. Give disable, allow, prefer, require, verify-full, or verify-ca with sslrootcert=FILE.',
  );
}

function checkSchema(schema: string): void {
  // PostgreSQL would cut a longer name short, and two crawls could then share a schema.
  if (schema && Buffer.byteLength(schema) <= MAX_NAME_BYTES && !/^pg_|^\$user$|\p{Cc}/u.test(schema)) return;
  throw new TreadlightError(
    'invalid-setting',
    `PostgreSQL cannot use that schema name. Give --schema 1 to ${MAX_NAME_BYTES} printable bytes, other than pg_… and $user.`,
  );
}

export function readTarget(url: string, schema: string): Target {
  checkSchema(schema);
  const parts = URL_PARTS.exec(url);
  if (!parts) throw badUrl('cannot be read');
  const query = new URLSearchParams(parts[5]?.replaceAll('+', '%2B'));
  const parameter = (name: string, variable = `PG${name.replace('_', '').toUpperCase()}`): string | undefined =>
    query.get(name) || process.env[variable] || undefined;
  const part = (index: number, name: string, variable?: string): string | undefined =>
    query.get(name) || decoded(parts[index]) || parameter(name, variable);

  const ports = (parameter('port') ?? '5432').split(',');
  const servers = (query.get('host') || parts[3] || parameter('host') || '')
    .split(',')
    .map((text, i) => readServer(text, ports[i] ?? (ports[0] as string)));
  const user = part(1, 'user') ?? userInfo().username;
  const database = part(4, 'dbname', 'PGDATABASE') ?? user;
  const hosts = servers.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`);
  return {
    servers,
    user,
    password: part(2, 'password'),
    database,
    schema,
    transports: readTransports(parameter),
    connectTimeoutMs:
      Math.max(0, Number(parameter('connect_timeout', 'PGCONNECT_TIMEOUT'))) * 1000 || CONNECT_TIMEOUT_MS,
    applicationName: parameter('application_name', 'PGAPPNAME') ?? 'treadlight',
    options: parameter('options'),
    label: `postgres://${encodeURIComponent(user)}@${hosts.join(',')}/${encodeURIComponent(database)} (schema ${schema})`,
  };
}
