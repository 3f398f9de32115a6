// With --check-links, assets and links that leave the scope are probed: requested once, and not stored.
import type { Extension, VisitSteps } from '../../engine/extension.ts';
import type { PageStep } from '../../engine/handler.ts';
import { isBoundByScope } from '../../engine/rules/crawl-rules.ts';
import { parseUrl } from '../../url/parse-url.ts';

const kindOf: VisitSteps['kindOf'] = (url, inScope) => (!inScope && isBoundByScope(url) ? 'probe' : url.kind);

export const extension: Extension = {
  async load({ checkLinks }) {
    if (!checkLinks) return null;
    const { findAssets } = await import('../../parse/dom/embedded.ts');
    const { probe } = await import('./probe.ts');
    const onPage: PageStep = (visit, html, onLimit) => {
      const assets = findAssets(html, visit.target.url, onLimit).flatMap((url) => parseUrl(url) ?? []);
      return {
        comparable: () => JSON.stringify([...new Set(assets.map(({ key }) => key))]),
        apply() {
          for (const asset of assets) if (asset.key !== visit.task.key) visit.enqueueOnce(asset, 'probe');
        },
      };
    };
    return { handlers: { probe }, onPage, kindOf };
  },
};
