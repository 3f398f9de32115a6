/** An element of a page, as a selector found it. */
export interface PageElement {
  /** In lower case. */
  readonly tag: string;
  /** All the text inside it, on one line. */
  readonly text: string;
  /** Those that hold a link, such as `href` and `src`, are absolute. */
  readonly attributes: Readonly<Record<string, string>>;
  /** The first element inside it that matches. */
  select(selector: string): PageElement | null;
  selectAll(selector: string): PageElement[];
}

export interface PageMarkdownOptions {
  /** A CSS selector for the main content. Where it matches nothing, the usual choice is made. */
  content?: string | undefined;
  /** CSS selectors for the elements to leave out. */
  omit?: string | readonly string[] | undefined;
  /** With `false`, a link is only its text, and an image only its `alt` text. */
  linkTargets?: boolean | undefined;
}

export const shapesMarkdown = ({ content, omit, linkTargets }: PageMarkdownOptions): boolean =>
  content !== undefined || omit !== undefined || linkTargets === false;

/** Those options alone, as plain data that another process can be sent. */
export const markdownShapeOf = ({ content, omit = [], linkTargets }: PageMarkdownOptions) => ({
  selector: content,
  omit: [omit].flat().join(', ') || undefined,
  linkTargets,
});

export interface Byline {
  /** Several names are joined with commas. */
  author: string | null;
  /** ISO 8601: a time in UTC, or a day where the page gives no time or no zone. */
  publishedAt: string | null;
}

/** The ways to read a page's body. One that has no text, links or elements gives none. */
export interface PageContent {
  /** The decoded bytes. */
  body(): Promise<Buffer>;
  /** The body as a string, in its own charset. */
  html(): Promise<string>;
  /** The visible text. */
  text(): Promise<string>;
  /** The main content, with absolute links. */
  markdown(options?: PageMarkdownOptions): Promise<string>;
  /** Its http(s) links in order, each pair of URL and text once. */
  links(): Promise<{ url: string; text: string }[]>;
  /** Who wrote it and when, where it states them. */
  byline(): Promise<Byline>;
  /** The first element that matches a CSS selector. */
  select(selector: string): Promise<PageElement | null>;
  /** Every element that matches a CSS selector, in order. */
  selectAll(selector: string): Promise<PageElement[]>;
}
