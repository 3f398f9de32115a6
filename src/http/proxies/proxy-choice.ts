import type { Endpoint } from '../endpoint.ts';
import { noProxyTest } from './no-proxy.ts';
import { type ProxyServer, proxyServerOf } from './proxy-server.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

/** The first of these that is set, with its name. As in curl, lower case wins. */
function firstSet(variables: Variables, ...names: string[]): [value: string, name: string] | null {
  for (const name of names.flatMap((each) => [each, each.toUpperCase()])) {
    // Windows' `set` and Docker's --env-file keep the quotes around a value.
    const value = (variables[name] ?? '')
      .trim()
      .replace(/^(["'])(.*)\1$/s, '$2')
      .trim();
    if (value !== '') return [value, name];
  }
  return null;
}

/** Which proxy leads to which site. */
export class ProxyChoice {
  readonly #forHttp: ProxyServer | null;
  readonly #forHttps: ProxyServer | null;
  readonly #isExempt: (site: Endpoint) => boolean;

  /** `proxy` takes the place of the variables that name one. Throws a `TreadlightError` if a value makes no sense. */
  constructor(proxy: string | null, variables: Variables = {}) {
    const given = proxy === null ? null : proxyServerOf(proxy, '--proxy');
    const named = (name: string): ProxyServer | null => {
      const found = firstSet(variables, name, 'all_proxy');
      return found && proxyServerOf(...found);
    };
    this.#forHttp = given ?? named('http_proxy');
    this.#forHttps = given ?? named('https_proxy');
    const exempt = firstSet(variables, 'no_proxy');
    this.#isExempt = exempt ? noProxyTest(...exempt) : () => false;
  }

  get isEmpty(): boolean {
    return this.#forHttp === null && this.#forHttps === null;
  }

  proxyFor(site: Endpoint): ProxyServer | null {
    const proxy = site.secure ? this.#forHttps : this.#forHttp;
    return proxy === null || this.#isExempt(site) ? null : proxy;
  }
}
