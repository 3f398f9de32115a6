// Steers a crawl, and keeps a word count with each page: treadlight crawl URL --hooks examples/hooks.mjs

export const filter = ({ url }) => !new URL(url).pathname.startsWith('/cart');

export const prioritize = ({ url }) => (url.includes('/news/') ? 10 : 1);

export const extract = async (page) => ({ words: (await page.text()).split(/\s+/).length });
