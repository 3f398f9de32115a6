import type { Notify } from '../core/notice.ts';
import type { Crawl } from './crawl.ts';

export interface Access {
  /** The address to listen on. */
  bind: string;
  token?: string | undefined;
  /** Further names by which browsers reach the server, such as a proxy's. */
  allowHost?: readonly string[] | undefined;
}

export interface ServerOptions extends Access {
  /** 0 takes any free port. */
  port: number;
  notify: Notify;
  /** For a server whose worker is still starting. Until it resolves, `/readyz` says so and `/v1/fetch` waits. */
  started?: Promise<void>;
}

export interface RunningServer {
  url: string;
  /** Lets the requests under way end, for a short while. */
  close(): Promise<void>;
}

/** What commands need of server/, which they cannot import. */
export interface ServerModule {
  checkAccess(access: Access): void;
  startServer(crawl: Crawl, options: ServerOptions): Promise<RunningServer>;
}
