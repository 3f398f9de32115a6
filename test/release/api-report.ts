import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const DIST = fileURLToPath(new URL('../../dist/', import.meta.url));
const FORMAT = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;

const isOurs = (symbol) =>
  symbol?.declarations?.some((each) => !each.getSourceFile().fileName.includes('/node_modules/', DIST.length - 6));

const filesOf = (symbol) => (symbol.declarations ?? []).map((each) => each.getSourceFile());

/** The package's exports, then the members of every type that a program can reach through them. */
export function apiReport() {
  const entry = `${DIST}index.d.ts`;
  const program = ts.createProgram([entry], { module: ts.ModuleKind.NodeNext, strict: true, types: ['node'] });
  const checker = program.getTypeChecker();
  // The compiler orders a union's literals by where it first met each, which changes when a file moves.
  const written = (type, flags = 0) =>
    checker
      .typeToString(type, undefined, FORMAT | flags)
      .replace(/"[^"]*"(?: \| "[^"]*")+/g, (literals) => literals.split(' | ').sort().join(' | '));
  const sections = new Set();
  const seen = new Set();

  function visit(type) {
    if (seen.has(type)) return;
    seen.add(type);
    const name = type.aliasSymbol ?? type.symbol;
    const isNamed = isOurs(name) && !name.name.startsWith('__');
    if (type.isUnion() && type.aliasSymbol && isNamed)
      sections.add(
        `${name.name} = ${type.types
          .map((each) => written(each))
          .sort()
          .join(' | ')}`,
      );
    const isReference = type.objectFlags & ts.ObjectFlags.Reference;
    for (const part of [
      ...(type.types ?? []),
      ...(type.aliasTypeArguments ?? []),
      ...(isReference ? checker.getTypeArguments(type) : []),
    ])
      visit(part);
    for (const signature of isOurs(type.symbol) ? type.getCallSignatures() : []) {
      for (const each of [
        ...signature.parameters.map((one) => checker.getTypeOfSymbol(one)),
        signature.getReturnType(),
      ])
        visit(each);
    }
    if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) || !isOurs(name)) return;
    // A generic type would repeat what it inherits for each of its arguments.
    const isGeneric = type.aliasTypeArguments || (isReference && checker.getTypeArguments(type).length > 0);
    const members = type.getProperties().filter((each) => !isGeneric || filesOf(each).includes(filesOf(name)[0]));
    const lines = members.map((member) => {
      const memberType = checker.getTypeOfSymbol(member);
      visit(memberType);
      const optional = member.flags & ts.SymbolFlags.Optional ? '?' : '';
      return `  ${member.name}${optional}: ${written(memberType).replaceAll(' | undefined', '')}`;
    });
    if (isNamed && lines.length > 0) sections.add([written(type), ...lines.sort()].join('\n'));
  }

  const exported = checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)))
    .flatMap((alias) => {
      const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
      const isFunction = symbol.flags & ts.SymbolFlags.Function;
      const type = isFunction ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol);
      visit(type);
      return isFunction
        ? type
            .getCallSignatures()
            .map(
              (each) =>
                `export function ${alias.name}: ${checker.signatureToString(each, undefined, FORMAT | ts.TypeFormatFlags.WriteArrowStyleSignature)}`,
            )
        : `export ${symbol.flags & ts.SymbolFlags.Class ? 'class' : 'type'} ${alias.name}`;
    });
  return `${[exported.sort().join('\n'), ...[...sections].sort()].join('\n\n')}\n`;
}
