import { answerJobs } from '../../../core/child-process/bounded-child.ts';
import { messageOf, TreadlightError } from '../../../core/errors.ts';
import { probeAudio } from './probe.ts';
import { renderVideo } from './render-video.ts';
import type { Rendered, RenderJob, RenderResult } from './renderer.ts';
import { BadMediaError } from './rendition.ts';

// The entry point of the process in which media are decoded.

const NO_MEASURES = { width: null, height: null, duration: null, frameRate: null };

async function render({ kind, path, folder }: RenderJob): Promise<Rendered> {
  if (kind === 'images') {
    const { renderImage } = await import('./render-image.ts').catch((error: unknown) => {
      const cause = messageOf(error).split('\n')[0];
      throw new TreadlightError('missing-requirement', `sharp does not load (${cause}); install Treadlight again.`);
    });
    const { width, height, thumbnails } = await renderImage(path, folder);
    return { measures: { ...NO_MEASURES, kind, width, height }, renditions: thumbnails };
  }
  if (kind === 'audio') {
    const { duration } = await probeAudio(path);
    return { measures: { ...NO_MEASURES, kind, duration }, renditions: [] };
  }
  const { poster, previews, ...measures } = await renderVideo(path, folder);
  return { measures: { ...measures, kind: poster ? kind : 'audio' }, renditions: poster ? [poster, ...previews] : [] };
}

answerJobs<RenderJob, RenderResult>((job) =>
  render(job).catch((error: unknown) => {
    if (error instanceof BadMediaError) return { reason: error.reason, detail: error.message };
    throw error;
  }),
);
