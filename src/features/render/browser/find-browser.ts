import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { orNull, TreadlightError } from '../../../core/errors.ts';

/** The headless shell comes first, since it does the same work with less. */
const NAMES = [
  ...['chromium-headless-shell', 'chrome-headless-shell', 'chromium', 'chromium-browser'],
  ...['google-chrome', 'google-chrome-stable', 'chrome', 'microsoft-edge'],
];

/** Where browsers are installed that are not on the PATH. */
function usualPlaces({ PROGRAMFILES, LOCALAPPDATA, 'PROGRAMFILES(X86)': x86 }: NodeJS.ProcessEnv): string[] {
  if (process.platform === 'darwin') {
    return ['Chromium', 'Google Chrome', 'Microsoft Edge'].map(
      (app) => `/Applications/${app}.app/Contents/MacOS/${app}`,
    );
  }
  const folders = [PROGRAMFILES, x86, LOCALAPPDATA].filter((folder) => folder !== undefined);
  const programs = ['Google/Chrome/Application/chrome.exe', 'Microsoft/Edge/Application/msedge.exe'];
  return programs.flatMap((program) => folders.map((folder) => join(folder, program)));
}

const isProgram = (path: string): boolean =>
  orNull(() => {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  }) === true;

/** `given` is the value of `--browser`: a path, or a name on the PATH. Throws `missing-requirement` if there is none. */
export function findBrowser(given: string | null, env: NodeJS.ProcessEnv = process.env): string {
  const folders = env.PATH?.split(delimiter).filter(Boolean) ?? [];
  const onPath = (name: string): string[] =>
    folders.map((folder) => join(folder, process.platform === 'win32' ? `${name}.exe` : name));
  const candidates =
    given === null
      ? [...NAMES.flatMap(onPath), ...usualPlaces(env)]
      : [...(basename(given) === given ? onPath(given) : []), given];
  const found = candidates.find(isProgram);
  if (found) return resolve(found);
  const cause = given === null ? 'none was found' : `--browser ${JSON.stringify(given)} is not a program`;
  throw new TreadlightError(
    'missing-requirement',
    `Rendering needs Chromium or Chrome, and ${cause}. Install one, as with "apt install chromium" or ` +
      '"brew install --cask google-chrome", or name it with --browser PATH. --render off crawls without it.',
  );
}
