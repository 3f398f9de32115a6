// Checks src/ in the working directory against .dependency-cruiser.cjs.
import { cruise, format } from 'dependency-cruiser';
import rules from '../.dependency-cruiser.cjs';

const { output } = await cruise(
  ['src'],
  { ...rules.options, validate: true, ruleSet: rules },
  rules.options.enhancedResolveOptions,
);
const modules = output.modules.filter(({ source }) => /^src\/.*\.ts$/.test(source));
if (modules.length === 0) {
  // dependency-cruiser passes in silence when it cannot use the installed TypeScript.
  console.error('The import check read no module. Does dependency-cruiser support this version of TypeScript?');
  process.exit(1);
}
const report = await format(output, { outputType: 'err-long' });
console.log(report.output.trim());
process.exitCode = report.exitCode === 0 ? 0 : 1;
