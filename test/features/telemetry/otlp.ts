import { buffer } from 'node:stream/consumers';
import { startSite } from '../../support/site.ts';

/** A protobuf message as lists of raw values by field number. It shares no code with the exporter. */
function fieldsOf(bytes) {
  const fields = {};
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  };
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const readers = { 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) };
  while (at < bytes.length) {
    const tag = varint();
    fields[tag >> 3] = [...(fields[tag >> 3] ?? []), readers[tag & 7]()];
  }
  return fields;
}

const inside = (message, ...path) =>
  path.reduce((messages, field) => messages.flatMap((each) => (each[field] ?? []).map(fieldsOf)), [message]);

function attributesOf(message, field) {
  const valueIn = ([any]) => any[1]?.[0].toString() ?? any[3]?.[0];
  return Object.fromEntries(inside(message, field).map((pair) => [String(pair[1][0]), valueIn(inside(pair, 2))]));
}

// The field numbers are those of opentelemetry-proto.
function metricOf(metric) {
  const numbers = [...inside(metric, 5, 1), ...inside(metric, 7, 1)].map((point) => ({
    ...attributesOf(point, 7),
    value: point[4][0].readDoubleLE(),
  }));
  const histograms = inside(metric, 9, 1).map((point) => ({ count: Number(point[4][0].readBigUInt64LE()) }));
  return [String(metric[1][0]), [...numbers, ...histograms]];
}

const spanOf = (span) => ({
  name: String(span[5][0]),
  id: span[2][0].toString('hex'),
  parent: span[4]?.[0].toString('hex'),
  start: span[7][0].readBigUInt64LE(),
  end: span[8][0].readBigUInt64LE(),
  attributes: attributesOf(span, 9),
});

/** Takes OTLP over HTTP, and keeps the latest value of each metric, and every span. */
export async function startCollector() {
  const received = { resource: {}, metrics: {}, spans: [] };
  const taking = (keep) => async (request) => {
    keep(fieldsOf(await buffer(request)));
    return 200;
  };
  const server = await startSite({
    '/v1/metrics': taking((message) => {
      received.resource = attributesOf(inside(message, 1, 1)[0], 1);
      Object.assign(received.metrics, Object.fromEntries(inside(message, 1, 2, 2).map(metricOf)));
    }),
    '/v1/traces': taking((message) => received.spans.push(...inside(message, 1, 2, 2).map(spanOf))),
  });
  return { ...server, received };
}
