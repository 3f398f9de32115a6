import { answerJobs } from '../../../core/child-process/bounded-child.ts';
import { messageOf, TreadlightError } from '../../../core/errors.ts';
import { renderAudio, renderVideo } from './render-audio-video.ts';
import type { RenderJob, RenderResult } from './renderer.ts';
import { BadMediaError, type Rendered } from './rendition.ts';

// The entry point of the process in which media are decoded.

async function render({ kind, path, folder }: RenderJob): Promise<Rendered> {
  if (kind !== 'images') return kind === 'audio' ? renderAudio(path) : renderVideo(path, folder);
  const { renderImage } = await import('./render-image.ts').catch((error: unknown) => {
    const cause = messageOf(error).split('\n')[0];
    throw new TreadlightError('missing-requirement', `sharp does not load (${cause}); install Treadlight again.`);
  });
  return renderImage(path, folder);
}

answerJobs<RenderJob, RenderResult>((job) =>
  render(job).catch((error: unknown) => {
    if (error instanceof BadMediaError) return { reason: error.reason, detail: error.message };
    throw error;
  }),
);
