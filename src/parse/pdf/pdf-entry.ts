// The entry point of the process that `convertPdf` starts.
import { answerJobs } from '../../core/child-process/bounded-child.ts';
import { pdfToHtml } from './pdf-to-html.ts';
import type { Job } from './types.ts';

answerJobs(({ file, readingMs }: Job) => {
  const end = performance.now() + readingMs;
  return pdfToHtml(file, () => performance.now() < end);
});
