import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

// The public test cases are not part of the repository. They run when they lie beside it.
const besideUs = fileURLToPath(new URL('../shared/data', import.meta.url));
const publicCases = process.env.TREADLIGHT_TEST_DATA ?? (existsSync(besideUs) ? besideUs : '');

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/servers-setup.ts'],
    // Many tests wait for servers, so two at a time suit even one or two cores.
    maxWorkers: 2,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // No test may reach AWS or a metadata address. test/support/servers.ts starts the servers that a suite asks for.
    env: {
      AWS_ENDPOINT_URL: 'http://127.0.0.1:0',
      AWS_ACCESS_KEY_ID: 'dummy',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_PROFILE: '',
      AWS_EC2_METADATA_DISABLED: 'true',
      TREADLIGHT_TEST_DATA: publicCases,
    },
  },
});
