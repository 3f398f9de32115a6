import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import { codeOf, TreadlightError } from '../../../core/errors.ts';
import { badParameter, readParameters, type UrlParameters } from './parameters.ts';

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
  directTls: boolean;
  channelBinding: string;
  /** The mode of the pooler, if the URL gives it. */
  poolMode: string | undefined;
  connectTimeoutMs: number;
  applicationName: string;
  options: string | undefined;
  label: string;
}

const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)(?:\/([^?@]*))?(?:\?(.*))?$/is;
const MAX_NAME_BYTES = 63;
const CONNECT_TIMEOUT_MS = 5000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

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

const isTrue = (value: string | undefined): boolean => value === 'true' || value === '1';

function readSslMode({ get, inUrl }: UrlParameters): string {
  const ssl = inUrl('ssl');
  const system = get('sslrootcert') === 'system';
  const fromSsl = ssl && (isTrue(ssl) ? 'require' : 'disable');
  const mode = inUrl('sslmode') ?? fromSsl ?? get('sslmode') ?? 'prefer';
  if (ssl && isTrue(ssl) === (mode === 'disable')) throw badParameter('ssl contradicts sslmode. Remove ssl');
  // Anybody can get a certificate from a public authority, so only the name in it proves something.
  return system && mode !== 'disable' ? 'verify-full' : mode;
}

function readTransports(parameters: UrlParameters): Target['transports'] {
  const parameter = parameters.get;
  const file = (name: string): Buffer | undefined => {
    const path = parameter(name);
    try {
      return path && path !== 'system' ? readFileSync(path) : undefined;
    } catch (error) {
      throw new TreadlightError('invalid-setting', `The ${name} ${path} cannot be read (${codeOf(error)}). Check it.`);
    }
  };
  const mode = readSslMode(parameters);
  if (mode === 'disable') return [false];
  const ca = file('sslrootcert');
  const full = { ca, cert: file('sslcert'), key: file('sslkey'), passphrase: parameter('sslpassword') };
  const anyName = { ...full, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
  if (mode === 'allow') return [false, anyName];
  if (mode === 'prefer') return [anyName, false];
  if (mode === 'require' || (mode === 'verify-ca' && ca)) return [anyName];
  if (mode === 'verify-full') return [{ ...full, rejectUnauthorized: true }];
  throw badParameter('sslmode=verify-ca needs sslrootcert=FILE');
}

function readConnectTimeout(text: string | undefined): number {
  if (text === undefined) return CONNECT_TIMEOUT_MS;
  if (!/^-?\d+(\.\d+)?$/.test(text)) throw badParameter('connect_timeout must be a number of seconds');
  return Number(text) > 0 ? Math.min(Number(text) * 1000, LONGEST_TIMER_MS) : LONGEST_TIMER_MS;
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
  const parameters = readParameters(parts[5]);
  const { get: parameter, inUrl } = parameters;
  const part = (index: number, name: string, variable?: string): string | undefined =>
    inUrl(name) || decoded(parts[index]) || parameter(name, variable);

  const ports = (parameter('port') ?? '5432').split(',');
  const servers = (inUrl('host') || parts[3] || parameter('host') || '')
    .split(',')
    .map((text, i) => readServer(text, ports[i] ?? (ports[0] as string)));
  const user = part(1, 'user') ?? userInfo().username;
  const database = part(4, 'dbname', 'PGDATABASE') ?? user;
  const hosts = servers.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`);
  const transports = readTransports(parameters);
  const directTls = parameter('sslnegotiation') === 'direct';
  if (directTls && transports.includes(false))
    throw badParameter('sslnegotiation=direct needs sslmode=require or more');
  return {
    servers,
    user,
    password: part(2, 'password'),
    database,
    schema,
    transports,
    directTls,
    channelBinding: parameter('channel_binding') ?? 'disable',
    poolMode: inUrl('pool_mode') ?? (isTrue(inUrl('pgbouncer')) ? 'transaction' : undefined),
    connectTimeoutMs: readConnectTimeout(parameter('connect_timeout', 'PGCONNECT_TIMEOUT')),
    applicationName: parameter('application_name', 'PGAPPNAME') ?? inUrl('fallback_application_name') ?? 'treadlight',
    options: parameter('options'),
    label: `postgres://${encodeURIComponent(user)}@${hosts.join(',')}/${encodeURIComponent(database)} (schema ${schema})`,
  };
}
