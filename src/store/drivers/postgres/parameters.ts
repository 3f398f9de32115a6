import { TreadlightError } from '../../../core/errors.ts';

const ANY = null;
const BOOLEAN = ['true', 'false', '1', '0'];

/** Every parameter that a URL may have, and the values that can be honoured. */
const PARAMETERS: Record<string, readonly string[] | typeof ANY> = {
  host: ANY,
  port: ANY,
  user: ANY,
  password: ANY,
  dbname: ANY,
  options: ANY,
  application_name: ANY,
  fallback_application_name: ANY,
  connect_timeout: ANY,
  ssl: BOOLEAN,
  sslmode: ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'],
  sslrootcert: ANY,
  sslcert: ANY,
  sslkey: ANY,
  sslpassword: ANY,
  sslnegotiation: ['postgres', 'direct'],
  channel_binding: ['disable', 'prefer', 'require'],
  pool_mode: ['session', 'transaction'],
  pgbouncer: BOOLEAN,
  // These ask for what is done anyway.
  target_session_attrs: ['any', 'read-write', 'primary'],
  load_balance_hosts: ['disable'],
  gssencmode: ['disable', 'prefer'],
  client_encoding: ['UTF8', 'utf8', 'UTF-8', 'utf-8'],
  keepalives: ['1'],
  sslsni: ['1'],
  sslcompression: ['0'],
  uselibpqcompat: ['true'],
  // Hosted services add these, as labels of their own or for Prisma's pool. They ask nothing of the connection.
  supa: ANY,
  workaround: ANY,
  pool: ANY,
  connection_limit: ANY,
  pool_timeout: ANY,
};

const SCHEMA_NAMES = /^(schema|currentSchema|search_path)$/;

export const badParameter = (problem: string): TreadlightError =>
  new TreadlightError('invalid-setting', `The PostgreSQL connection cannot be made as asked: ${problem}.`);

/** Quotes no value, since a misplaced password could be one. */
function checkValue(name: string, value: string, source = name): void {
  const allowed = PARAMETERS[name];
  if (allowed && !allowed.includes(value)) throw badParameter(`${source} must be one of ${allowed.join(', ')}`);
}

function unknown(name: string, value: string): TreadlightError {
  // What does not look like a parameter may be the rest of a password with a ? or an & in it.
  if (!value || !/^[a-z_-]{1,40}$/i.test(name)) {
    return badParameter('the URL has an unknown parameter. Remove it, or percent-encode the password');
  }
  const remedy = SCHEMA_NAMES.test(name) ? 'Use --schema instead' : 'Correct its spelling, or remove it';
  return badParameter(`the URL's parameter "${name}" is unknown or not supported. ${remedy}`);
}

export interface UrlParameters {
  inUrl(name: string): string | undefined;
  /** From the URL, or else from libpq's environment variable. */
  get(name: string, variable?: string): string | undefined;
}

/** Reads the query of a connection URL, and refuses whatever in it would be ignored. */
export function readParameters(text = ''): UrlParameters {
  const query = new URLSearchParams(text.replaceAll('+', '%2B'));
  for (const [name, value] of query) {
    if (!Object.hasOwn(PARAMETERS, name)) throw unknown(name, value);
    if (value !== query.get(name)) throw badParameter(`the URL gives ${name} twice. Remove one`);
    checkValue(name, value);
  }
  const inUrl = (name: string): string | undefined => query.get(name) || undefined;
  const inEnvironment = (name: string, variable: string): string | undefined => {
    const value = process.env[variable] || undefined;
    if (value) checkValue(name, value, variable);
    return value;
  };
  return {
    inUrl,
    get: (name, variable = `PG${name.replace('_', '').toUpperCase()}`) => inUrl(name) ?? inEnvironment(name, variable),
  };
}
