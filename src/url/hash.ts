/** 32 well-mixed bits that are the same in every process, since they are saved. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = step(hash, text.charCodeAt(i));
  return step(hash, 0);
}

export function hashShingles(shingles: Uint32Array): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < shingles.length; i++) hash = step(hash, shingles[i] ?? 0);
  return step(hash, 0);
}

export function step(hash: number, value: number, multiplier = 0x85ebca6b): number {
  const mixed = Math.imul(hash ^ value, multiplier);
  return mixed ^ (mixed >>> 15);
}
