export const PURPOSES = ['search', 'ai-input', 'ai-train'] as const;

/** What content is used for. A site may refuse each of these. */
export type Purpose = (typeof PURPOSES)[number];

/** A set of purposes, with a bit for each. The bits are stored, so the order of `PURPOSES` is fixed. */
export type PurposeSet = number;

export const setOf = (purpose: Purpose): PurposeSet => 1 << PURPOSES.indexOf(purpose);

export const hasPurpose = (set: PurposeSet, purpose: Purpose): boolean => (set & setOf(purpose)) !== 0;

export const purposesIn = (set: PurposeSet): Purpose[] => PURPOSES.filter((purpose) => hasPurpose(set, purpose));

export const AI_PURPOSES: PurposeSet = setOf('ai-input') | setOf('ai-train');
