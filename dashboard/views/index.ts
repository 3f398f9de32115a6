import { blocks } from './blocks.ts';
import { brokenLinks } from './broken-links.ts';
import { cycles } from './cycles.ts';
import { dead } from './dead.ts';
import { gallery } from './gallery.ts';
import { hosts } from './hosts.ts';
import { overview } from './overview.ts';
import { pages } from './pages.ts';
import { search } from './search.ts';
import { urlDetails } from './url-details.ts';
import { workers } from './workers.ts';

/** By their names in the URL fragment, in the order of the menu. */
export const VIEWS = new Map(
  Object.entries({
    overview,
    hosts,
    pages,
    search,
    media: gallery,
    dead,
    links: brokenLinks,
    workers,
    cycles,
    blocks,
    url: urlDetails,
  }),
);
