import { answerJobs } from '../../core/child-process/bounded-child.ts';
import { PAGE_TASKS } from './page-tasks.ts';

// The entry point of the process in which pages are parsed and compared.

answerJobs(({ task, input }: { task: keyof typeof PAGE_TASKS; input: never }) => PAGE_TASKS[task](input));
