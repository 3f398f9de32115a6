import { blocks } from './blocks.js';
import { cycles } from './cycles.js';
import { dead } from './dead.js';
import { gallery } from './gallery.js';
import { hosts } from './hosts.js';
import { overview } from './overview.js';
import { pages } from './pages.js';
import { search } from './search.js';
import { story } from './url-details.js';
import { workers } from './workers.js';

/**
 * A view has a `title` and `render(values, status)`, where the values come from the fragment. It may have:
 * - `isLive`: render it again at each refresh; or `isWaiting(shown)`: only while this holds.
 * - `controls(values, status)`: a form, which refreshes leave alone.
 * - `count(status)`: a number for the menu.
 * - `whileLoading`: what to say if it takes long.
 * - `section`: it has no menu entry, and belongs under this one.
 */
export const VIEWS = new Map(
  Object.entries({ overview, hosts, pages, search, media: gallery, dead, workers, cycles, blocks, url: story }),
);
