import { MAX_NAME_IDS, nameId } from './name-table.ts';

/** Starts and ends a line of visible text. */
export const BLOCK = 1;
/** Its content is text, up to its own end tag. */
export const RAW_TEXT = 2;
/** Its attributes say something about the page. */
export const INFORMATIVE = 4;
/** Holds a site's furniture, not the page's own content. */
export const MENU = 8;
/** Cannot be inside SVG or MathML, so it ends them. */
export const LEAVES_FOREIGN = 16;
/** Inside SVG, its content is HTML again. */
export const HTML_IN_SVG = 32;
export const HTML_IN_MATH = 64;
/** Inside SVG or MathML, its text is not drawn. */
export const UNDRAWN = 128;
/** Changes how what follows is read. */
export const STATEFUL = 256;

/** The traits of each element, by the id of its name. */
export const TRAITS = new Uint16Array(MAX_NAME_IDS);

function give(trait: number, names: string): void {
  for (const id of names.split(/\s+/).map(nameId)) TRAITS[id] = (TRAITS[id] as number) | trait;
}

give(
  BLOCK,
  `address article aside blockquote br button caption center dd details dialog dir div dl dt fieldset figcaption figure
   footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p plaintext pre
   search section select summary table td textarea th tr ul xmp`,
);
give(RAW_TEXT, 'iframe noembed noframes plaintext script style textarea title xmp');
give(INFORMATIVE, 'a area base frame html iframe link meta script template');
give(MENU, 'aside footer header menu nav select');
give(
  LEAVES_FOREIGN,
  `b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li listing menu meta nobr
   ol p pre ruby s small span strike strong sub sup table tt u ul var`,
);
give(HTML_IN_SVG, 'desc foreignobject title');
give(HTML_IN_MATH, 'mi mn mo ms mtext');
give(UNDRAWN, 'annotation desc metadata script style title');
give(STATEFUL, 'a math noscript pre svg template');

export const TAG = {
  a: nameId('a'),
  area: nameId('area'),
  base: nameId('base'),
  body: nameId('body'),
  frame: nameId('frame'),
  html: nameId('html'),
  iframe: nameId('iframe'),
  link: nameId('link'),
  math: nameId('math'),
  meta: nameId('meta'),
  noscript: nameId('noscript'),
  plaintext: nameId('plaintext'),
  pre: nameId('pre'),
  script: nameId('script'),
  svg: nameId('svg'),
  template: nameId('template'),
  textarea: nameId('textarea'),
  title: nameId('title'),
  xmp: nameId('xmp'),
} as const;
