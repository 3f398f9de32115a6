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

// Two features can import each other with no cycle among their files.
const featureOf = (path) => /^src\/features\/([^/]+)\//.exec(path)?.[1];
const imported = new Map();
for (const { source, dependencies } of modules) {
  const others = dependencies.map(({ resolved }) => featureOf(resolved)).filter((name) => name !== featureOf(source));
  imported.set(featureOf(source), new Set([...(imported.get(featureOf(source)) ?? []), ...others.filter(Boolean)]));
}
imported.delete(undefined);

function cycleFrom(path) {
  for (const next of imported.get(path.at(-1)) ?? []) {
    const cycle = path.includes(next) ? [...path.slice(path.indexOf(next)), next] : cycleFrom([...path, next]);
    if (cycle) return cycle;
  }
  return null;
}

const cycle = [...imported.keys()]
  .sort()
  .map((name) => cycleFrom([name]))
  .find(Boolean);
if (cycle) console.log(`  error features-in-a-cycle: ${cycle.join(' → ')}`);
process.exitCode = report.exitCode === 0 && !cycle ? 0 : 1;
