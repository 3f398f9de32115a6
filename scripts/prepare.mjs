// npm runs this after an install, before `npm pack`, and in its own clone for `npm install git+…`.
import { existsSync } from 'node:fs';
import { COMPILER, ensureBuilt } from './setup/compile.mjs';
import { ensureInstalled } from './setup/install.mjs';

const isPacking = ['pack', 'publish'].includes(process.env.npm_command);
if (isPacking) ensureInstalled({ dev: true });
// `npm ci --omit=dev` brings no compiler, and an image may install before it copies the source.
if (existsSync(COMPILER) && existsSync('src')) ensureBuilt();
