// HTTP/2 frames as exact bytes.
export const [DATA, HEADERS, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, CONTINUATION, ORIGIN] = [
  0, 1, 3, 4, 5, 6, 7, 9, 12,
];
export const [END_STREAM, END_HEADERS] = [1, 4];
export const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')));
export const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
export const frame = (type, flags, stream, payload = '') =>
  join(word(payload.length).subarray(1), [type, flags], word(stream), payload);
/** Short names and values, without HPACK's tables. */
export const fields = (...texts) =>
  join(...texts.flatMap((text, i) => [i % 2 ? [text.length] : [0, text.length], text]));
export const head = (id, ...texts) => frame(HEADERS, END_HEADERS, id, fields(':status', '200', ...texts));
export const last = (id, text = 'hello') => frame(DATA, END_STREAM, id, text);
export const reset = (id, code) => frame(RST_STREAM, 0, id, word(code));
export const goaway = (lastId, code) => frame(GOAWAY, 0, 0, join(word(lastId), word(code)));
export const times = (count, bytes) => Buffer.alloc(count * bytes.length, bytes);
