export { readConfigFile } from '../jobs/input/config-file.ts';
