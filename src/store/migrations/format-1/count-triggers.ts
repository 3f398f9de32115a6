import type { SchemaDialect } from '../dialect.ts';

const COLUMNS = 'cycle, outcome, reason, has_content, latest, past';
const PAST_COLUMNS = 'cycle, host, key, outcome, reason, status, attempts, fetched_at, redirect_to, version';

const group = (row: string): string =>
  `${row}.cycle, ${row}.outcome, coalesce(${row}.reason, ''), CASE WHEN ${row}.content_hash IS NULL THEN 0 ELSE 1 END`;

const pastOutcome = (row: string): string =>
  `${row}.cycle, ${row}.host, ${row}.key, ${row}.outcome, ${row}.reason, ${row}.status, ${row}.attempts,
   ${row}.fetched_at, ${row}.redirect_to, CASE WHEN ${row}.content_hash IS NOT NULL THEN ${row}.version END`;

const add = (row: string, latest: number, past: string): string =>
  `INSERT INTO counts (${COLUMNS}) VALUES (${group(row)}, ${latest}, ${past})
   ON CONFLICT DO UPDATE SET latest = latest + excluded.latest, past = past + excluded.past;`;

const SQLITE = `
CREATE TRIGGER count_added AFTER INSERT ON urls BEGIN ${add('new', 1, '0')} END;
CREATE TRIGGER count_deleted AFTER DELETE ON urls BEGIN ${add('old', -1, '0')} END;
CREATE TRIGGER count_changed AFTER UPDATE OF cycle, outcome, reason, content_hash ON urls BEGIN
  ${add('old', -1, 'old.cycle <> new.cycle')}
  ${add('new', 1, '0')}
END;
CREATE TRIGGER keep_past_outcome AFTER UPDATE OF cycle ON urls WHEN old.cycle <> new.cycle BEGIN
  INSERT INTO past_outcomes (${PAST_COLUMNS}) VALUES (${pastOutcome('old')}) ON CONFLICT DO NOTHING;
END;
`;

const postgresTrigger = (name: string, event: string, body: string): string => `
CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN ${body} RETURN NULL; END $$;
CREATE TRIGGER ${name} AFTER ${event} EXECUTE FUNCTION ${name}();
`;

const appendDeltas = (source: string): string =>
  `INSERT INTO counts (${COLUMNS}) SELECT cycle, outcome, reason, has_content, sum(n), 0
   FROM (${source}) AS delta (cycle, outcome, reason, has_content, n) GROUP BY 1, 2, 3, 4 HAVING sum(n) <> 0;`;

const ADDED = `SELECT ${group('n')}, 1 FROM new_rows n`;
const DELETED = `SELECT ${group('o')}, -1 FROM old_rows o`;

// Rows are only appended, so that commits never wait for each other. Workers fold them together now and then.
const POSTGRES = [
  postgresTrigger(
    'count_added',
    'INSERT ON urls REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT',
    appendDeltas(ADDED),
  ),
  postgresTrigger(
    'count_deleted',
    'DELETE ON urls REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT',
    appendDeltas(DELETED),
  ),
  postgresTrigger(
    'count_changed',
    'UPDATE ON urls REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT',
    appendDeltas(`${ADDED} UNION ALL ${DELETED}`),
  ),
  postgresTrigger(
    'keep_past_outcome',
    'UPDATE OF cycle ON urls FOR EACH ROW WHEN (OLD.cycle <> NEW.cycle)',
    `INSERT INTO past_outcomes (${PAST_COLUMNS}) VALUES (${pastOutcome('OLD')}) ON CONFLICT DO NOTHING;
     INSERT INTO counts (${COLUMNS}) VALUES (${group('OLD')}, 0, 1);`,
  ),
].join('');

/**
 * Counts of URLs, so that no report has to count rows. Read them with sum() and GROUP BY.
 * `latest` counts URLs whose latest cycle this is, and `past` those that have moved on to a later one.
 */
export const countTriggers = (d: SchemaDialect): string => `
CREATE TABLE counts (
  cycle BIGINT NOT NULL,
  outcome TEXT NOT NULL,
  reason TEXT NOT NULL,                  -- empty for none
  has_content INTEGER NOT NULL,
  latest BIGINT NOT NULL,
  past BIGINT NOT NULL
  ${d.isPostgres ? '' : ', PRIMARY KEY (cycle, outcome, reason, has_content)'}
) ${d.clustered};
${d.isPostgres ? POSTGRES : SQLITE}`;
