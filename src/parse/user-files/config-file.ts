import { createReadStream } from 'node:fs';
import type { Document, Node } from 'yaml';
import { messageOf, TreadlightError } from '../../core/errors.ts';
import { MAX_LINE_BYTES, readLines, whyUnreadable } from './lines.ts';

type Yaml = typeof import('yaml');
type Refuse = (offset: number, cause: string) => never;

/** Strings come first, so that what looks like a comment inside one is left alone. An unclosed token runs to its end. */
const JSON_TOKEN = /"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?|[“„][^“”\n]*[“”]?|#.*|(?<!:)\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\u00a0/g;

async function readText(path: string): Promise<string> {
  const invalid = (problem: string, options?: ErrorOptions): TreadlightError =>
    new TreadlightError('invalid-file', `The config file ${path} ${problem}.`, options);
  let text = '';
  try {
    for await (const lines of readLines(createReadStream(path), path)) {
      text += `${lines.join('\n')}\n`;
      if (text.length > MAX_LINE_BYTES) break;
    }
  } catch (error) {
    const cause =
      error instanceof TreadlightError
        ? 'is not readable text. Save it as JSON or YAML, in UTF-8'
        : whyUnreadable(error, 'a JSON or YAML file');
    throw invalid(cause, { cause: error });
  }
  if (text.trim() === '') throw invalid('is empty. Put settings in it');
  if (text.length > MAX_LINE_BYTES) throw invalid('is over 1 MB. Keep long lists in files of their own');
  return text;
}

/** YAML reads JSON, trailing commas included, once comments and Markdown fences are gone. Every line keeps its number. */
function asYaml(saved: string, path: string): string {
  const text = saved.replace(/^```\w*[ \t]*$/gm, '');
  const json = text.replace(JSON_TOKEN, (token) => {
    if (/^["']/.test(token)) return token;
    return /^[“„].*[“”]$/.test(token) ? JSON.stringify(token.slice(1, -1)) : token.replace(/[^\n]/g, ' ');
  });
  if (json.trimStart().startsWith('{') && !/\.ya?ml$/i.test(path)) return json;
  return text.replaceAll('\u00a0', ' ').replace(/^[ \t]+/gm, (indent) => indent.replaceAll('\t', '    '));
}

/** Corrects, or refuses, the values that parse but cannot be what was meant. */
function checkValues({ visit }: Yaml, document: Document, refuse: Refuse): void {
  const startOf = (node: Node): number => node.range?.[0] ?? 0;
  visit(document, {
    Alias(_, node) {
      if (!node.resolve(document)) refuse(startOf(node), 'a value starts with "*". Put it in quotes');
    },
    Scalar(_, node) {
      if (typeof node.value !== 'string') return;
      if (node.type === 'QUOTE_DOUBLE' && /^[A-Za-z]:\p{Cc}|(?![\n\t])\p{Cc}/u.test(node.value)) {
        refuse(startOf(node), 'a backslash made a control character. Write it twice, or use "/" in a path');
      }
      if (node.type === 'PLAIN') node.value = node.value.trim().replace(/^[“„‘](.*)[“”’]$/, '$1');
    },
  });
}

/** The settings in a JSON or YAML file, with their keys unchecked. Throws `invalid-file`, naming the line. */
export async function readConfigFile(path: string): Promise<Record<string, unknown>> {
  const text = asYaml(await readText(path), path);
  const yaml = await import('yaml');
  const refuse: Refuse = (offset, cause) => {
    const line = text.slice(0, Math.min(offset, text.trimEnd().length)).split('\n').length;
    throw new TreadlightError('invalid-file', `${path}, line ${line}: ${cause.replace(/\p{Cc}/gu, ' ')}.`);
  };

  const documents = yaml.parseAllDocuments(text, { prettyErrors: false, merge: true, logLevel: 'error' });
  const [fault] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (fault?.code === 'DUPLICATE_KEY') refuse(fault.pos[0], 'this key is given twice. Keep one');
  if (fault) refuse(fault.pos[0], `${fault.message}. Check the commas, quotes, backslashes and indentation there`);

  const [document, second] = documents.filter(({ contents }) => !yaml.isScalar(contents) || contents.value !== null);
  if (!document) return {};
  if (second) refuse(second.range[0], 'a second document starts here. Keep all the settings in one');
  const start = document.contents?.range[0] ?? 0;
  if (!yaml.isMap(document.contents)) refuse(start, 'these are not settings. Write each as "name: value"');
  checkValues(yaml, document, refuse);
  try {
    return document.toJS();
  } catch (error) {
    return refuse(start, `${messageOf(error)}. Write the values out in full`);
  }
}
