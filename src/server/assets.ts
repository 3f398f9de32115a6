import { readdir, readFile } from 'node:fs/promises';
import { extname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DASHBOARD_POLICY } from './headers.ts';

// The compiled dashboard, whether this file runs from src/ or from dist/.
const FOLDER = fileURLToPath(new URL('../../dist/dashboard', import.meta.url));

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** The dashboard's files by the path that serves each. They are read once, so no request ever names a file. */
export async function readAssets(): Promise<Map<string, () => Response>> {
  const assets = new Map<string, () => Response>();
  for (const file of await readdir(FOLDER, { recursive: true })) {
    const type = TYPES[extname(file)];
    if (!type) continue;
    const text = await readFile(join(FOLDER, file), 'utf8');
    const headers = { 'content-type': type, 'content-security-policy': DASHBOARD_POLICY };
    const path = file === 'index.html' ? '/' : `/dashboard/${file.replaceAll(sep, '/')}`;
    assets.set(path, () => new Response(text, { headers }));
  }
  return assets;
}
