/** Header names and values in turn, as they came. Each character stands for one byte (Latin-1). */
export type HeaderList = readonly string[];

export interface ResponseHead {
  status: number;
  statusText: string;
  headers: HeaderList;
}

/** One HTTP reply. The body has lost its chunking, but keeps its content coding. */
export interface RawResponse extends ResponseHead {
  wire: Buffer;
}

/** Every value of a header. `name` must be in lower case. */
export function headerValues(headers: HeaderList, name: string): string[] {
  const values: string[] = [];
  for (let i = 0; i < headers.length; i += 2) {
    const each = headers[i] as string;
    if (each.length === name.length && each.toLowerCase() === name) values.push(headers[i + 1] as string);
  }
  return values;
}

/** The first value of a header. `name` must be in lower case. */
export function headerValue(headers: HeaderList, name: string): string | null {
  return headerValues(headers, name)[0] ?? null;
}

/** A stored record renames the headers that no longer describe its body. */
const RENAMED_HEADER = /^x-crawler-(content-length|content-encoding|transfer-encoding)$/;

/** As the site sent them: names in lower case, and repeated values joined. */
export function headerObject(list: HeaderList): Record<string, string> {
  const headers = new Map<string, string>();
  for (let i = 0; i < list.length; i += 2) {
    const name = (list[i] as string).toLowerCase();
    headers.set(name, headers.has(name) ? `${headers.get(name)}, ${list[i + 1]}` : (list[i + 1] as string));
  }
  for (const [name, value] of headers) {
    const original = RENAMED_HEADER.exec(name)?.[1];
    if (original && headers.delete(name)) headers.set(original, value);
  }
  return Object.fromEntries(headers);
}
