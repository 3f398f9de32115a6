import { BoundedMap } from '../../net/bounded-map.ts';

const REMEMBERED_LINKS = 300_000;
const LONGEST_REMEMBERED = 300;

/**
 * Links that this worker has already passed on, as they were written, so that a menu is not parsed on every page.
 * It dies with the worker's uncommitted results, so it can never hide a link that was lost.
 */
export class LinkMemory {
  /** Twice the depth, plus 1 for a weak link. */
  readonly #standings = new BoundedMap<number>(REMEMBERED_LINKS);

  /** Whether this sighting is the first, is nearer to a seed, or is the first that is not weak. */
  isNews(link: string, depth: number, weak: boolean): boolean {
    if (link.length > LONGEST_REMEMBERED) return true;
    const known = this.#standings.get(link);
    if (known !== undefined && known >> 1 <= depth && (weak || (known & 1) === 0)) return false;
    const nearest = known === undefined ? depth : Math.min(depth, known >> 1);
    this.#standings.set(link, nearest * 2 + Number(weak && (known === undefined || (known & 1) === 1)));
    return true;
  }
}
