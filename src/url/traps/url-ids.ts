const UUID = String.raw`[a-fA-F\d]{8}(?:-[a-fA-F\d]{4}){3}-[a-fA-F\d]{12}`;
const BASE64 = String.raw`(?<![\w-])(?=[\w-]{0,64}[a-z\d][A-Z])[\w-]{16,}`;
const RUN = String.raw`(?<![a-zA-Z\d])(?:(?=[a-zA-Z]{0,16}\d)[a-zA-Z\d]{8,}|[a-zA-Z]{16,}|\d{6,})`;
/** An escape is matched first, so that its digits are not taken for the start of an id. */
const ID = new RegExp(`(%[a-fA-F\\d]{2})|${UUID}|${BASE64}|${RUN}`, 'g');
const VALUE = /([^?&;=]*)=([^&;]*)/g;
const MAX_IDS = 4;
const MAX_NAME_LENGTH = 40;

/** A URL with an id taken out. */
interface Stem {
  /** Where the id stood: a parameter's name, or its number among the ids of the path. */
  position: string;
  /** The path and query, with a star for the id. */
  path: string;
  /** What the stars stand for. */
  ids: string[];
}

/** Puts a star for whatever could be a random id. Only the pages can tell whether it is one. */
export const withoutIds = (text: string): string => text.replace(ID, (_, escaped?: string) => escaped ?? '*');

/** A stem for each id of a path and query, and one for all of them together. */
export function stemsOf(path: string): Stem[] {
  const mark = path.indexOf('?');
  const ids: { position: string; start: number; end: number }[] = [];
  for (const { 0: id, 1: escaped, index } of (mark < 0 ? path : path.slice(0, mark)).matchAll(ID))
    if (!escaped) ids.push({ position: `/${ids.length}`, start: index, end: index + id.length });
  for (const { 0: whole, 1: name = '', 2: value = '', index } of mark < 0 ? [] : path.slice(mark).matchAll(VALUE)) {
    const end = mark + index + whole.length;
    if (withoutIds(value) !== value)
      ids.push({ position: name.slice(0, MAX_NAME_LENGTH), start: end - value.length, end });
  }
  const starred = (text: string, { start, end }: (typeof ids)[0]): string =>
    `${text.slice(0, start)}*${text.slice(end)}`;
  const written = ids.slice(0, MAX_IDS).map(({ start, end }) => path.slice(start, end));
  const stems = ids
    .slice(0, MAX_IDS)
    .map((id, i) => ({ position: id.position, path: starred(path, id), ids: written.slice(i, i + 1) }));
  if (ids.length > 1) stems.push({ position: '*', path: ids.reduceRight(starred, path), ids: written });
  return stems;
}
