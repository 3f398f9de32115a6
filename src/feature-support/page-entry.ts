// The entry point of the process that `inPageProcess` starts.
import { answerJobs } from '../core/child-process/bounded-child.ts';

answerJobs(async ({ task, input }: { task: string; input: unknown }) =>
  (await import(`../features/${task}.js`)).run(input),
);
