import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { passesMemory } from '../../../core/child-process/watch-memory.ts';
import { codeOf, TreadlightError } from '../../../core/errors.ts';
import { BadMediaError, MAX_MEMORY_MB } from './rendition.ts';

const MAX_OUTPUT_CHARACTERS = 1_000_000;
const MAX_ERROR_CHARACTERS = 4000;

/** Containers that hold their own data. Playlists, manifests and concat scripts name other files, so none is here. */
const DEMUXERS = 'mov,matroska,avi,ogg,flv,mpeg,mpegts,mpegvideo,asf,mp3,aac,ac3,wav,flac,aiff,amr,ape,wv';

/** A path that cannot be read as an option or as another protocol. */
export const fileArgument = (path: string): string => `file:${resolve(path)}`;

export function inputArguments(path: string): string[] {
  return ['-protocol_whitelist', 'file', '-format_whitelist', DEMUXERS, '-i', fileArgument(path)];
}

function failure(program: string, log: string): Error {
  if (/No space left on device|Disk quota exceeded/.test(log)) {
    return new TreadlightError('storage-full', `${program} ran out of disk space; free some and run again.`);
  }
  if (/Unknown encoder|Unrecognized option|error while loading shared libraries/.test(log)) {
    return new TreadlightError(
      'missing-requirement',
      `This ${program} cannot make previews; install a build with libx264.`,
    );
  }
  if (/Permission denied|Read-only file system|Too many open files/.test(log)) {
    return new TreadlightError('store-unusable', `${program} cannot open its files; check the folder's permissions.`);
  }
  if (/not on whitelist/.test(log)) {
    return new BadMediaError('unsupported', 'The file is a playlist or in a container that is not read.');
  }
  if (/exceeds specified max pixel count/.test(log))
    return new BadMediaError('too-large', 'A frame is over the pixel limit.');
  const lines = log
    .trim()
    .split('\n')
    .map((line) => line.replace(/^(?:\[[^\]]*\] |file:.*: )+/, ''));
  const detail = [...new Set(lines)].slice(0, 2).join('; ') || `${program} failed on the file.`;
  return new BadMediaError(/Decoder .*not found/.test(log) ? 'unsupported' : 'corrupt', detail);
}

/** Runs the program from PATH and gives its output. It has exited by the time this settles. The caller limits its time. */
export async function run(program: 'ffmpeg' | 'ffprobe', args: string[], maxMemoryMb = MAX_MEMORY_MB): Promise<string> {
  const child = spawn(program, ['-v', 'error', ...args], { stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true });
  let output = '';
  let log = '';
  let stopped: unknown;
  const stop = (reason: unknown): void => {
    stopped ??= reason;
    child.kill('SIGKILL');
  };
  const closed = new Promise<number | null>((done) => child.on('close', done));
  child.on('error', (error) => {
    const advice = `${program} is not on PATH; install FFmpeg to process video and audio.`;
    stopped ??= ['ENOENT', 'EACCES'].includes(codeOf(error))
      ? new TreadlightError('missing-requirement', advice)
      : error;
  });
  child.stdout?.setEncoding('utf8').on('data', (text: string) => {
    if (output.length < MAX_OUTPUT_CHARACTERS) output += text;
    else stop(new BadMediaError('too-large', 'The file has too many streams.'));
  });
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    if (log.length < MAX_ERROR_CHARACTERS) log += text;
  });
  const ended = new AbortController();
  if (child.pid !== undefined) {
    void passesMemory(child.pid, maxMemoryMb, ended.signal).then((hasPassed) => {
      if (hasPassed) stop(new BadMediaError('too-large', `${program} needed more than ${maxMemoryMb} MB of memory.`));
    });
  }
  const exitCode = await closed;
  ended.abort();
  if (stopped !== undefined) throw stopped;
  // A signal from outside says nothing about the file. ffmpeg then exits with 255.
  if (exitCode === 255 || ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'].includes(child.signalCode ?? '')) {
    throw new Error(`${program} was stopped from outside; run again to retry.`);
  }
  if (exitCode !== 0) throw failure(program, log);
  return output;
}
