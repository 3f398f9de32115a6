// JSON is not parsed here: that would round long numbers, and refuse a file with one fault.

const ESCAPE = /\\(?:u([\da-f]{4})|(.))/gis;
const WHITE_SPACE = 'bfnrt';

/** The source with its escapes written out, so that the words in its strings can be read and searched for. */
export const jsonText = (source: string): string =>
  source.replace(ESCAPE, (_, code: string | undefined, character: string) => {
    if (code !== undefined) return String.fromCharCode(Number.parseInt(code, 16));
    return WHITE_SPACE.includes(character) ? ' ' : character;
  });

/** Many servers escape all but ASCII. Written out, these mean the same, and a reader or a model can read them. */
const withPlainLetters = (source: string): string =>
  source.replace(/\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|\\u[\da-f]{4}/gi, (escaped) => {
    const character: string = JSON.parse(`"${escaped.toLowerCase()}"`);
    return /[\p{ASCII}\p{C}\p{Z}]/u.test(character) ? escaped : character;
  });

/** No line of JSON starts with a backtick. In a faulty file such a line is indented, so that it cannot end the block. */
export const jsonMarkdown = (source: string): string =>
  source.trim() && `\`\`\`json\n${withPlainLetters(source.trim()).replace(/^(?= {0,3}```)/gm, '    ')}\n\`\`\`\n`;
