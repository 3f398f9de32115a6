import type { BodyRecord } from '../../blobs/contract.ts';
import type { Clock } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import type { ResponseHead } from '../../core/response.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import type { Candidate } from '../../policy/candidate.ts';
import type { Batch } from '../../store/frontier/commit.ts';
import type { VisitResult } from '../../store/frontier/visit-result.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import type { RowType } from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';

const SLAB_BYTES = 2 ** 20;
export const LARGEST_COPIED = SLAB_BYTES / 4;
const MAX_SPARE_SLABS = 16;

/**
 * Room for bodies that wait for a commit. A buffer that lives that long can be freed only by a full collection,
 * so bodies are copied into slabs that are used again and again.
 */
class Slabs {
  readonly #spare: Buffer[] = [];
  #filling: Buffer[] = [];
  #used = SLAB_BYTES;

  keep(bytes: Buffer): Buffer {
    if (bytes.length === 0 || bytes.length > LARGEST_COPIED) return bytes;
    if (this.#used + bytes.length > SLAB_BYTES) {
      this.#filling.push(this.#spare.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES));
      this.#used = 0;
    }
    const slab = this.#filling.at(-1) as Buffer;
    const start = this.#used;
    this.#used += bytes.copy(slab, start);
    return slab.subarray(start, this.#used);
  }

  /** Closes the slabs filled so far. Call the result when nothing reads those bytes any more. */
  seal(): () => void {
    const sealed = this.#filling;
    this.#filling = [];
    this.#used = SLAB_BYTES;
    return () => void this.#spare.push(...sealed.splice(0, MAX_SPARE_SLABS - this.#spare.length));
  }
}

/** A link that the rules have not been applied to yet. */
export interface FoundLink {
  target: ParsedUrl;
  candidate: Candidate;
  source: LeasedHost;
}

export interface PendingResult extends VisitResult {
  /** The body of its new version. */
  body: BodyRecord | null;
  /** The reply that `body` was rendered from. */
  reply: BodyRecord | null;
}

type BatchLists = 'marks' | 'attempts' | 'messages' | 'robots' | 'traps' | 'resumed' | 'deferrals';

export interface PendingWrites extends Required<Pick<Batch, BatchLists | 'kindChanges' | 'unreadResponses'>> {
  results: PendingResult[];
  links: FoundLink[];
  /** For `Extension.write`. */
  rows: { type: RowType<unknown>; row: unknown }[];
  cleanUps: (() => Promise<void>)[];
}

const MAX_BYTES = 12 * 2 ** 20;
/** A body counts as at least its decoded size over this, since `--blobs db` decodes it again at the commit. */
const MAX_RATIO = 4;
/** For a store in which a commit costs much however little it carries. */
const MAX_BYTES_OF_LARGE = 128 * 2 ** 20;
const MAX_RESULTS = 5000;
const MAX_LINKS = 100_000;

// biome-ignore format: a list
const blank = (): PendingWrites => ({
  results: [], links: [], marks: [], attempts: [], messages: [], robots: [], traps: [], resumed: [],
  deferrals: [], kindChanges: [], unreadResponses: [], rows: [], cleanUps: [],
});

const headOnly = ({ status, statusText, headers }: ResponseHead): ResponseHead => ({ status, statusText, headers });

/** What has happened since the last commit began. It is bounded: when it is full, fetching waits. */
export class CommitBuffer {
  entries = blank();
  /** How many times the entries have been taken, and how many of those are committed. */
  taken = 0;
  committed = 0;
  /** The latest time, on the monotonic clock, by which someone wants a commit. */
  wantedBy = Number.POSITIVE_INFINITY;
  /** Whether something must be committed at once, whatever it costs. */
  isUrgent = false;
  readonly notifier: Notifier;
  readonly slabs = new Slabs();
  readonly #clock: Clock;
  readonly #maxBytes: number;
  #bytes = 0;

  constructor(clock: Clock, isLarge: boolean) {
    this.#maxBytes = isLarge ? MAX_BYTES_OF_LARGE : MAX_BYTES;
    this.#clock = clock;
    this.notifier = new Notifier(clock);
  }

  get isFull(): boolean {
    const { results, links } = this.entries;
    return this.#bytes > this.#maxBytes || results.length > MAX_RESULTS || links.length > MAX_LINKS;
  }

  get isBlank(): boolean {
    return Object.values(this.entries).every((list) => list.length === 0);
  }

  finish(result: PendingResult): void {
    this.entries.results.push(result);
    // The head may be a whole reply, which would keep its bytes alive beside their copy.
    if (result.body) result.body.head = headOnly(result.body.head);
    const body = result.body?.body;
    if (body && 'bytes' in body) body.bytes = this.slabs.keep(body.bytes);
    if (body && typeof result.version === 'object')
      this.#bytes += 'bytes' in body ? Math.max(body.bytes.length, result.version.size / MAX_RATIO) : body.size;
    if (result.reply && 'bytes' in result.reply.body) this.#bytes += result.reply.body.bytes.length;
    if (this.isFull) this.commitNow();
  }

  addFindings({ links, rows }: Pick<PendingWrites, 'links' | 'rows'>): void {
    for (const link of links) this.entries.links.push(link);
    for (const entry of rows) {
      this.entries.rows.push(entry);
      this.#bytes += entry.type.bytesOf?.(entry.row) ?? 0;
    }
    if (this.isFull) this.commitNow();
  }

  /** For a row that belongs to no visit. */
  record<Row>(type: RowType<Row>, row: Row): void {
    this.addFindings({ links: [], rows: [{ type, row }] });
  }

  changeKind(task: Task, kind: UrlKind): void {
    if (kind !== task.kind) this.entries.kindChanges.push({ host: task.host, key: task.key, was: task.kind, kind });
    task.kind = kind;
  }

  commitWithin(ms: number): void {
    this.wantedBy = Math.min(this.wantedBy, this.#clock.monotonic() + ms);
    this.notifier.notify();
  }

  commitNow(): void {
    this.isUrgent = true;
    this.notifier.notify();
  }

  take(): PendingWrites {
    const { entries } = this;
    this.entries = blank();
    this.#bytes = 0;
    this.clearRequests();
    this.taken++;
    return entries;
  }

  clearRequests(): void {
    this.wantedBy = Number.POSITIVE_INFINITY;
    this.isUrgent = false;
  }
}
