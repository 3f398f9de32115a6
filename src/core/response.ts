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
