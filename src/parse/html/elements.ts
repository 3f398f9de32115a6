import * as layout from './layout.ts';
import { nameId } from './name-table.ts';

/** The traits of each element, by the id of its name. */
export const TRAITS = new Uint16Array(layout.MAX_NAME_IDS);

function addTrait(trait: number, names: string): void {
  for (const id of names.split(/\s+/).map(nameId)) TRAITS[id] = (TRAITS[id] as number) | trait;
}

addTrait(
  layout.BLOCK,
  `address article aside blockquote br button caption center dd details dialog dir div dl dt fieldset figcaption figure
   footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p plaintext pre
   search section select summary table td textarea th tr ul xmp`,
);
addTrait(layout.RAW_TEXT, 'iframe noembed noframes plaintext script style textarea title xmp');
addTrait(layout.INFORMATIVE, 'a area base frame html iframe link meta script template');
addTrait(layout.MENU, 'aside footer header menu nav select');
addTrait(
  layout.LEAVES_FOREIGN,
  `b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li listing menu meta nobr
   ol p pre ruby s small span strike strong sub sup table tt u ul var`,
);
addTrait(layout.HTML_IN_SVG, 'desc foreignobject title');
addTrait(layout.HTML_IN_MATH, 'mi mn mo ms mtext');
addTrait(layout.UNDRAWN, 'annotation desc metadata script style title');
addTrait(layout.STATEFUL, 'a math noscript pre svg template');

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
