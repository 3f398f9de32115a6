/** A page for `concatenating`, which loads these URLs. */
export const shell = (...urls) =>
  `<!doctype html><div id=app></div>${urls.map((url) => `<script src="${url}"></script>`).join('')}`;

/** A renderer without a browser: a shell's document is what its scripts' URLs answer, joined. Pages share `.js` files. */
export const concatenating = {
  wants: ({ body }) => body.includes('id=app'),
  async render({ loader }, source) {
    const urls = Array.from(`${source.body}`.matchAll(/src="(.*?)"/g), ([, src]) => new URL(src, source.url).href);
    const headers = [['X-Process', `${process.pid}`]];
    const results = await Promise.all(urls.map((url) => loader.load({ url, headers, isShared: url.endsWith('.js') })));
    const refusal = results.find(({ ok }) => !ok);
    if (refusal) return { type: refusal.isPassing ? 'retry' : 'unrendered', detail: refusal.detail };
    const loads = results.map(({ url, status }) => ({ url, status }));
    return { type: 'document', html: results.map(({ body }) => body).join('\n'), loads };
  },
};
