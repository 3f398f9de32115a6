import { access, constants } from 'node:fs/promises';
import { inputArguments, run } from './ffmpeg.ts';
import { BadMediaError } from './rendition.ts';

export interface Stream {
  index: number;
  codec_type?: string;
  codec_name?: string;
  width?: number;
  height?: number;
  sample_aspect_ratio?: string;
  avg_frame_rate?: string;
  r_frame_rate?: string;
  sample_rate?: string;
  channels?: number;
  disposition?: { attached_pic?: number };
  side_data_list?: { rotation?: number }[];
}

export interface ProbedAudio {
  /** In seconds; null where the container does not say. */
  duration: number | null;
  codec: string;
  sampleRate: number;
  channels: number;
}

const ENTRIES =
  'format=duration:stream=index,codec_type,codec_name,width,height,sample_aspect_ratio,avg_frame_rate,r_frame_rate,' +
  'sample_rate,channels:stream_disposition=attached_pic:stream_side_data=rotation';

export async function probe(path: string): Promise<{ duration: number | null; streams: Stream[] }> {
  // A missing file is not a corrupt one.
  await access(path, constants.R_OK);
  const output = await run('ffprobe', ['-of', 'json', '-show_entries', ENTRIES, ...inputArguments(path)]);
  const { format, streams = [] } = JSON.parse(output) as { format?: { duration?: string }; streams?: Stream[] };
  const duration = Number(format?.duration);
  return { duration: duration > 0 ? duration : null, streams };
}

export const isSound = (stream: Stream): boolean =>
  stream.codec_type === 'audio' && Boolean(stream.codec_name && stream.channels && Number(stream.sample_rate));

export async function probeAudio(path: string): Promise<ProbedAudio> {
  const { duration, streams } = await probe(path);
  const sound = streams.find(isSound);
  if (!sound) throw new BadMediaError('corrupt', 'The file holds no sound.');
  return {
    duration,
    codec: sound.codec_name ?? '',
    sampleRate: Number(sound.sample_rate),
    channels: sound.channels ?? 0,
  };
}
