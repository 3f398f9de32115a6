// The list of features. Nothing else in app/, cli/ or server/ imports one.
export { backup } from '../features/backup/feature.ts';
export { capture } from '../features/capture/feature.ts';
export { complaints } from '../features/complaints/feature.ts';
export { crawl } from '../features/crawl/feature.ts';
export { cycles } from '../features/cycles/feature.ts';
export { documents } from '../features/documents/feature.ts';
export { exporting } from '../features/export/feature.ts';
export { feed } from '../features/feed/feature.ts';
export { get } from '../features/get/feature.ts';
export { history } from '../features/history/feature.ts';
export { inspect } from '../features/inspect/feature.ts';
export { links } from '../features/links/feature.ts';
export { media } from '../features/media/feature.ts';
export { render } from '../features/render/feature.ts';
export { search } from '../features/search/feature.ts';
export { telemetry } from '../features/telemetry/feature.ts';
