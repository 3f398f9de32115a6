/** Stable names for what went wrong. `invalid-*` codes mean wrong usage; the rest are failures. */
export type ErrorCode =
  | 'invalid-setting'
  | 'invalid-url'
  | 'invalid-seeds'
  | 'invalid-file'
  | 'invalid-usage'
  | 'not-found'
  | 'store-missing'
  | 'store-unusable'
  | 'store-too-new'
  | 'store-unavailable'
  | 'storage-full'
  | 'body-unreadable'
  | 'missing-requirement'
  | 'closed';

/** An error whose message is one line that names the cause and the remedy. */
export class TreadlightError extends Error {
  override readonly name = 'TreadlightError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export const invalidUsage = (message: string): TreadlightError => new TreadlightError('invalid-usage', message);

/** What `read` returns, or null if it throws. */
export function orNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system, driver or Treadlight error, or an empty string. */
export function codeOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : '';
}
