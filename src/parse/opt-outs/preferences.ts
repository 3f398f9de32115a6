// The values of `Content-Signal` and `Content-Usage`, which are the same in robots.txt and in a header.
import { PURPOSES, type Purpose, type PurposeSet, setOf } from '../../core/purposes.ts';

/** Cloudflare's Content Signals Policy: `search=yes, ai-train=no`. It has no grammar, so case and spacing are free. */
export function refusedBySignal(value: string): PurposeSet {
  const words = value.toLowerCase().replace(/\s+/g, ' ').replace(/ ?= ?/g, '=').split(/[ ,;]/);
  return PURPOSES.reduce((set, purpose) => (words.includes(`${purpose}=no`) ? set | setOf(purpose) : set), 0);
}

/**
 * The latest draft has only `search` and `train-ai`, but sites wrote the labels of the earlier ones too.
 * Each list runs from a category to those that contain it, and the first that is stated decides.
 */
const USAGE_LABELS: [string[], Purpose][] = [
  [['search', 'ai-output', 'bots', 'all'], 'search'],
  [['ai-use', 'ai-output', 'bots', 'all'], 'ai-input'],
  [['train-ai', 'bots', 'all'], 'ai-train'],
  [['train-genai'], 'ai-train'],
];

// The members of a dictionary in RFC 9651.
const KEY = '[a-z*][a-z0-9_.*-]*';
const TOKEN = /[A-Za-z*][\w!#$%&'*+.^`|~:/-]*/.source;
const STRING = /%?"(?:[ !#-[\]-~]|\\["\\])*"/.source;
const ITEM = `(?:${TOKEN}|${STRING}|@?-?\\d+(?:\\.\\d+)?|:[A-Za-z0-9+/=]*:|\\?[01])`;
const PARAMETERS = `(?:; *${KEY}(?:=${ITEM})?)*`;
const INNER_LIST = `\\( *(?:${ITEM}${PARAMETERS}(?: +|(?=\\))))*\\)`;
const MEMBER = new RegExp(`(${KEY})(?:=(${ITEM}|${INNER_LIST}))?${PARAMETERS}[ \\t]*(?:,[ \\t]*(?!$)|$)`, 'y');

/**
 * The IETF's AI Preferences: `train-ai=n, search=y`. As its drafts ask, the last of a repeated label counts, other
 * labels are ignored, and a value that is no valid dictionary says nothing.
 */
export function refusedByUsage(value: string): PurposeSet {
  const members = new Map<string | undefined, string | undefined>();
  for (MEMBER.lastIndex = 0; MEMBER.lastIndex < value.length; ) {
    const member = MEMBER.exec(value);
    if (!member) return 0;
    members.set(member[1], member[2]);
  }
  const isRefused = (labels: string[]): boolean =>
    labels.map((label) => members.get(label)).find((stated) => stated === 'y' || stated === 'n') === 'n';
  return USAGE_LABELS.reduce((set, [labels, purpose]) => (isRefused(labels) ? set | setOf(purpose) : set), 0);
}
