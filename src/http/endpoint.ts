/** Where a connection goes. */
export interface Endpoint {
  origin: string;
  secure: boolean;
  /** A name, or an address without brackets. */
  host: string;
  port: number;
  /** Host and port, as the Host header spells them. */
  authority: string;
}

export function withoutBrackets(hostname: string): string {
  return hostname.startsWith('[') ? hostname.slice(1, -1) : hostname;
}

/** Where the path of a serialised URL begins. */
export function pathStartOf(url: string): number {
  const start = url.indexOf('/', 'https://'.length);
  return start < 0 ? url.length : start;
}

/** Null unless `url` is an HTTP or HTTPS URL. */
export function endpointOf(url: string): Endpoint | null {
  const parsed = URL.parse(url);
  if (parsed === null) return null;
  const { protocol, host, hostname, port } = parsed;
  const secure = protocol === 'https:';
  if (!secure && protocol !== 'http:') return null;
  return {
    origin: `${protocol}//${host}`,
    secure,
    host: withoutBrackets(hostname),
    port: Number(port || (secure ? 443 : 80)),
    authority: host,
  };
}
