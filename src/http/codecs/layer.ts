/** What is left once one coding has been undone. */
export interface Layer {
  body: Buffer;
  tooLarge: boolean;
  damaged: boolean;
  /** The stream has wrong bytes in it, rather than ending early. */
  corrupt?: boolean;
  /** How many input bytes belonged to this layer. */
  used: number;
}

/** Some servers flush their last block and never close the stream. Only the page itself can show that it is all there. */
export const endsLikePage = (body: Buffer): boolean => /<\/html>\s*$/i.test(body.toString('latin1', body.length - 64));
