export type SiteName = 'garden' | 'journal' | 'shop';

interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

const text = (body: string, status = 200): Reply => ({ status, headers: { 'content-type': 'text/plain' }, body });

function page(title: string, prose: string, links: Record<string, string> = {}): Reply {
  const items = Object.entries(links).map(([href, label]) => `<li><a href="${href}">${label}</a></li>`);
  const body = `<!doctype html>
<html lang="en">
<title>${title}</title>
<nav><a href="/">Home</a></nav>
<main>
<h1>${title}</h1>
<p>${prose}</p>
<ul>${items.join('')}</ul>
</main>
</html>
`;
  return { status: 200, headers: { 'content-type': 'text/html; charset=utf-8' }, body };
}

/** Each site's replies by path. Between them they show the common outcomes. */
export function demoSites(origins: Record<SiteName, string>): Record<SiteName, Record<string, Reply>> {
  const moss = page('Moss', 'Moss has no roots. It drinks rain through its leaves, and dries out without dying.');
  return {
    garden: {
      '/robots.txt': text('User-agent: *\nDisallow: /members/\n'),
      '/': page('The shade garden', 'Plants for the corners that the sun forgets.', {
        '/moss': 'Moss',
        '/moss/print': 'Moss, for printing',
        '/bracken': 'Ferns',
        '/members/': 'Members only',
        [`${origins.journal}/`]: 'Our journal',
        [`${origins.shop}/`]: 'Our shop',
        'https://elsewhere.invalid/': 'A site that is out of scope',
      }),
      '/moss': moss,
      '/moss/print': moss,
      '/bracken': { status: 301, headers: { location: '/ferns' }, body: '' },
      '/ferns': page('Ferns', 'A fern unrolls its fronds in spring, and spreads by spores instead of seeds.'),
      '/members/': page('Members', 'robots.txt asks crawlers to stay out of here.'),
    },
    journal: {
      '/': page('The garden journal', 'Notes through the year.', {
        '/spring': 'Spring',
        '/autumn': 'Autumn',
        '/winter': 'Winter',
      }),
      '/spring': page('Spring', 'The snowdrops came up in the second week, well before the last frost.'),
      '/autumn': page('Autumn', 'We left the fallen leaves where they lay, and the hedgehogs moved in.'),
    },
    shop: {
      '/': page('The garden shop', 'Tools that last.', {
        '/trowel': 'Trowel',
        '/can': 'Watering can',
        '/offers': 'Offers',
      }),
      '/trowel': page('Trowel', 'Forged steel with an ash handle. <span class="price">12.50</span>'),
      '/can': page('Watering can', 'Holds nine litres, and has a brass rose. <span class="price">31.00</span>'),
      '/offers': text('This page is broken.\n', 500),
    },
  };
}

export const NOT_FOUND: Reply = text('There is no such page.\n', 404);
