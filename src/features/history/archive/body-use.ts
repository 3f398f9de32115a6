/*
 * SQL over a row of `contents`. A body is in use while a URL has it now, or while it is a rendition of a media file.
 * Only a body that is not in use is ever moved to cold storage, and only one that no version names is deleted.
 */

export const NOT_IN_USE = `contents.key IS NULL
  AND NOT EXISTS (SELECT 1 FROM renditions n WHERE n.content_hash = contents.hash)`;

export const NOT_IN_HISTORY = 'NOT EXISTS (SELECT 1 FROM versions v WHERE v.content_hash = contents.hash)';

/** When its last version was superseded, or NULL. */
export const LAST_ENDED_AT = '(SELECT max(v.ended_at) FROM versions v WHERE v.content_hash = contents.hash)';
