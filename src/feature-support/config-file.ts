export { readConfigFile } from '../parse/user-files/config-file.ts';
