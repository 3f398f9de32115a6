import type { BodyTask } from '../../feature-support/body-tasks/task.ts';
import { type Findings, type MarkdownChoices, NO_TEXT, startReading } from '../export/index.ts';
import { type ChunkSource, chunksOf } from './chunks.ts';
import type { Chunk } from './types.ts';

interface ChunksQuery {
  source: Omit<ChunkSource, 'bytes'>;
  size: number;
  choices: MarkdownChoices;
}

export const task: BodyTask<ChunksQuery, Findings & { value: Chunk[] }> = {
  module: 'documents/chunks-task',
  async run(body, { source, size, choices }, onLimit) {
    const { reading, findings } = startReading(body, choices, onLimit);
    const chunks = await chunksOf({ ...source, bytes: body.document.bytes }, size, reading);
    if (!chunks) onLimit(NO_TEXT);
    return { ...findings, value: chunks ?? [] };
  },
};
