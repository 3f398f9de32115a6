import { ensureBuilt } from './setup/compile.mjs';
import { ensureInstalled } from './setup/install.mjs';

ensureInstalled({ dev: true });
ensureBuilt();
