// The entry point of the process that `convertPdf` starts.
import { answerJobs } from '../../core/child-process/bounded-child.ts';
import { pdfToHtml } from './pdf-to-html.ts';

answerJobs(pdfToHtml);
