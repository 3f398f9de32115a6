import type { BudgetRequest, BudgetState } from '../../store/frontier/budgets.ts';

const LEAST_BLOCK = 32;

/** This worker's block of a page budget that all workers share. */
export class PageBudget {
  usedUp = false;
  /** Whether the store had nothing to give at the last commit. */
  wasDenied = false;
  #hasAsked = false;
  readonly #terms: Pick<BudgetRequest, 'name' | 'limit' | 'cycle'>;
  #free = 0;
  #inUse = 0;
  #spent = 0;
  #unmet = 0;
  #isNew = true;

  constructor(terms: Pick<BudgetRequest, 'name' | 'limit' | 'cycle'>) {
    this.#terms = terms;
  }

  /** Whether a commit has anything to settle. */
  get isUnsettled(): boolean {
    return this.#isNew || this.#spent > 0 || this.#unmet > 0 || (this.#free > 0 && this.#inUse === 0);
  }

  tryTake(): boolean {
    if (this.#free === 0) {
      this.#unmet++;
      return false;
    }
    this.#free--;
    this.#inUse++;
    return true;
  }

  finish(counts: boolean): void {
    this.#inUse--;
    if (counts) return void this.#spent++;
    this.#free++;
    // It is still wanted, or two budgets could each give their block back while the other refuses.
    this.#unmet++;
  }

  /** A worker that is using none of its block gives it back, so that the others can reach the limit. */
  takeRequest(): BudgetRequest {
    const spent = this.#spent;
    const demand = spent * 2 + this.#unmet + this.#inUse;
    const returned = demand === 0 ? this.#free : 0;
    const wanted = demand === 0 ? 0 : Math.max(0, Math.max(LEAST_BLOCK, demand) - this.#free);
    this.#free -= returned;
    this.#spent = 0;
    this.#unmet = 0;
    this.#isNew = false;
    this.#hasAsked = wanted > 0;
    return { ...this.#terms, spent, returned, wanted };
  }

  settle({ reserved, usedUp }: BudgetState): void {
    this.#free = Math.max(0, reserved - this.#inUse - this.#spent);
    this.usedUp = usedUp;
    this.wasDenied = this.#hasAsked && this.#free === 0;
  }
}
