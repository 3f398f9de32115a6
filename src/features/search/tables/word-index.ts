import type { BulkStatement, Database, Transaction } from '../../../store/database.ts';
import type { SearchQuery } from '../search-text.ts';

export const CORPORA = ['pages', 'media'] as const;
export type Corpus = (typeof CORPORA)[number];

/** What a document is found by, in falling weight. */
export interface Texts {
  title: string;
  description: string;
  text: string;
}

/** A document's words, in the form that its store takes. `length` counts their characters. */
export interface Words extends Texts {
  hostname: string;
  length: number;
}

export interface Ranking {
  corpus: Corpus;
  query: SearchQuery;
  /** Empty for every host. */
  hostnames: readonly string[];
  /** Only documents whose title holds the whole query. */
  inTitle: boolean;
  /** How many results are wanted. More matches than that are ranked, but not every one of a very common word. */
  wanted: number;
}

/** The part of search that differs between the stores. */
export interface WordIndex {
  /** The costly step, which is kept out of the transaction. */
  wordsOf(hostname: string, texts: Texts, onTruncated?: () => void): Words;
  /** How many matches are ranked, unless more results are wanted. */
  maxRanked: number;
  insert(tx: Transaction, corpus: Corpus, documents: readonly (Words & { id: number })[]): Promise<unknown>;
  remove(tx: Transaction, corpus: Corpus, documents: readonly { id: number }[]): Promise<unknown>;
  /** The ids of matching documents, the best first. */
  rank(db: Database, ranking: Ranking): Promise<number[]>;
}

/** A host is filtered by a token that no text can give, so that the index does the filtering. */
export const hostToken = (hostname: string): string => `§${Buffer.from(hostname).toString('hex')}`;

/** A statement over documents. */
export const byId = (sql: string): BulkStatement<{ id: number }> => ({ columns: { id: 'bigint' }, sql });
