import './build.mjs';

process.argv.splice(2, 0, 'run');
import('../node_modules/vitest/vitest.mjs');
