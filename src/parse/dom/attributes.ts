/** An element's attributes, in the order written. A `Map` is one too. */
export interface Attributes extends Iterable<readonly [name: string, value: string]> {
  readonly size: number;
  get(name: string): string | undefined;
  has(name: string): boolean;
  keys(): Iterable<string>;
}

/** Most elements have one or two attributes, and a short list is much cheaper to make and to search than a `Map`. */
export class AttributeList implements Attributes {
  /** Each name, and then its value. */
  private readonly items: readonly string[];

  constructor(items: readonly string[]) {
    this.items = items;
  }

  get size(): number {
    return this.items.length >> 1;
  }

  get(name: string): string | undefined {
    const { items } = this;
    for (let at = 0; at < items.length; at += 2) if (items[at] === name) return items[at + 1];
    return undefined;
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  keys(): string[] {
    return this.items.filter((_, at) => at % 2 === 0);
  }

  *[Symbol.iterator](): Generator<[string, string]> {
    const { items } = this;
    for (let at = 0; at < items.length; at += 2) yield [items[at] as string, items[at + 1] as string];
  }
}

export const NO_ATTRIBUTES: Attributes = new AttributeList([]);
