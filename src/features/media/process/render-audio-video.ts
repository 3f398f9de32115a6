import { access, constants, mkdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fileArgument, inputArguments, run } from './ffmpeg.ts';
import { BadMediaError, MAX_PIXELS, type Rendered, type Rendition } from './rendition.ts';

interface Stream {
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

const ENTRIES =
  'format=duration:stream=index,codec_type,codec_name,width,height,sample_aspect_ratio,avg_frame_rate,r_frame_rate,' +
  'sample_rate,channels:stream_disposition=attached_pic:stream_side_data=rotation';

async function probe(path: string): Promise<{ duration: number | null; streams: Stream[] }> {
  // A missing file is not a corrupt one.
  await access(path, constants.R_OK);
  const output = await run('ffprobe', ['-of', 'json', '-show_entries', ENTRIES, ...inputArguments(path)]);
  const { format, streams = [] } = JSON.parse(output) as { format?: { duration?: string }; streams?: Stream[] };
  const duration = Number(format?.duration);
  return { duration: duration > 0 ? duration : null, streams };
}

const isSound = (stream: Stream): boolean =>
  stream.codec_type === 'audio' && Boolean(stream.codec_name && stream.channels && Number(stream.sample_rate));

const soundOnly = (duration: number | null): Rendered => ({
  measures: { kind: 'audio', width: null, height: null, duration, frameRate: null },
  renditions: [],
});

export async function renderAudio(path: string): Promise<Rendered> {
  const { duration, streams } = await probe(path);
  if (!streams.some(isSound)) throw new BadMediaError('corrupt', 'The file holds no sound.');
  return soundOnly(duration);
}

type Size = Pick<Rendition, 'width' | 'height'>;

/** `lines` is the shorter side, as in "360p". */
const PREVIEWS = [
  { lines: 180, frameRate: 10 },
  { lines: 360, frameRate: 15 },
];
const POSTER_LINES = 720;
const MAX_ASPECT = 4;
/** A small file can claim to last for years. */
const MAX_PREVIEW_SECONDS = 3600;

function ratio(text: string | undefined): number | null {
  const [above, below] = (text ?? '').split(/[/:]/).map(Number);
  return above && below ? above / below : null;
}

function shownSize(stream: Stream): Size {
  const width = Math.max(1, Math.round((stream.width ?? 0) * (ratio(stream.sample_aspect_ratio) ?? 1)));
  const height = stream.height ?? 0;
  const isTurned = stream.side_data_list?.some(({ rotation = 0 }) => Math.abs(rotation) % 180 === 90);
  return isTurned ? { width: height, height: width } : { width, height };
}

/** Never enlarged, and even, as H.264 requires. */
function fit({ width, height }: Size, lines: number): Size {
  const scale = Math.min(1, lines / Math.min(width, height), (lines * MAX_ASPECT) / Math.max(width, height));
  const even = (side: number): number => Math.max(2, 2 * Math.floor(Math.round(side * scale) / 2));
  return { width: even(width), height: even(height) };
}

/** Writes a JPEG poster and H.264 previews, smallest first. None is larger or faster than the video itself. */
export async function renderVideo(path: string, outDir: string, maxPixels = MAX_PIXELS): Promise<Rendered> {
  const { duration, streams } = await probe(path);
  const picture = streams.find((stream) => stream.codec_type === 'video' && !stream.disposition?.attached_pic);
  const sound = streams.find(isSound);
  // A file's first bytes do not tell sound in a video container from video.
  if (!picture && sound) return soundOnly(duration);
  if (!picture?.width || !picture.height) throw new BadMediaError('corrupt', 'The file holds no picture.');
  if (picture.width * picture.height > maxPixels) {
    throw new BadMediaError(
      'too-large',
      `The video is ${picture.width}x${picture.height}, over the limit of ${maxPixels} pixels.`,
    );
  }
  const size = shownSize(picture);
  const frameRate = ratio(picture.avg_frame_rate) ?? ratio(picture.r_frame_rate);
  const rendition = (name: string, type: string, lines: number, rate: number | null): Rendition => ({
    name,
    path: join(outDir, name),
    type,
    ...fit(size, lines),
    frameRate: rate,
  });
  const poster = rendition('poster.jpg', 'image/jpeg', POSTER_LINES, null);
  const previews = PREVIEWS.map((preview) =>
    rendition(
      `preview-${preview.lines}p.mp4`,
      'video/mp4',
      preview.lines,
      Math.min(preview.frameRate, frameRate ?? preview.frameRate),
    ),
  ).filter(
    (preview, index, all) => preview.width !== all[index - 1]?.width || preview.frameRate !== all[index - 1]?.frameRate,
  );

  const scaled = ({ width, height }: Size): string => `scale=${width}:${height},setsar=1`;
  const common = ['-map', `0:${picture.index}`, '-map_metadata', '-1', '-map_chapters', '-1', '-threads', '2'];
  const ffmpeg = (before: string[], outputs: string[]): Promise<string> => {
    const limits = ['-max_pixels', `${maxPixels}`, '-threads', '2'];
    return run('ffmpeg', ['-nostdin', '-y', ...limits, ...before, ...inputArguments(path), ...outputs]);
  };
  const posterAt = async (seconds: number): Promise<boolean> => {
    await rm(poster.path, { force: true });
    const still = ['-vf', scaled(poster), '-frames:v', '1', '-q:v', '3', '-update', '1', '-f', 'image2'];
    await ffmpeg(seconds > 0 ? ['-ss', seconds.toFixed(3)] : [], [...common, ...still, fileArgument(poster.path)]);
    return stat(poster.path).then(
      (file) => file.size > 0,
      () => false,
    );
  };

  await mkdir(outDir, { recursive: true });
  // The first frame is often black, but it may be the only one.
  const hasLaterPoster = await posterAt(Math.min(5, (duration ?? 0) / 10)).catch((error: unknown) => {
    if (error instanceof BadMediaError && error.reason === 'corrupt') return false;
    throw error;
  });
  if (!hasLaterPoster && !(await posterAt(0))) throw new BadMediaError('corrupt', 'No frame can be decoded.');
  const audio = sound ? ['-map', `0:${sound.index}`, '-c:a', 'aac', '-b:a', '64k', '-ac', '2', '-ar', '44100'] : [];
  await ffmpeg(
    ['-xerror'],
    previews.flatMap((preview) => [
      ...[...common, ...audio, '-vf', `fps=${preview.frameRate}:eof_action=pass,${scaled(preview)}`],
      ...['-c:v', 'libx264', '-preset', 'veryfast', '-crf', '28', '-pix_fmt', 'yuv420p', '-movflags', '+faststart'],
      ...['-t', `${MAX_PREVIEW_SECONDS}`, '-f', 'mp4', fileArgument(preview.path)],
    ]),
  );
  return { measures: { kind: 'video', ...size, duration, frameRate }, renditions: [poster, ...previews] };
}
