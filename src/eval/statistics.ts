// How far a count over a few cases can be believed.

const Z_95 = 1.96;

/** Wilson's 95% interval for a share. Unlike the usual one, it holds for few cases and near 0 and 1. */
export function wilsonInterval(hits: number, trials: number): [number, number] {
  if (trials === 0) return [0, 1];
  const weight = Z_95 ** 2;
  const centre = (hits + weight / 2) / (trials + weight);
  const half = (Z_95 / (trials + weight)) * Math.sqrt((hits * (trials - hits)) / trials + weight / 4);
  const rounded = (share: number): number => Math.abs(Number(share.toFixed(3)));
  return [rounded(centre - half), rounded(centre + half)];
}

/**
 * The chance of so uneven a split if two members were equally good (the two-sided sign test).
 * `wins` and `losses` count the cases that only one of them found.
 */
export function signTest(wins: number, losses: number): number {
  const trials = wins + losses;
  // In logarithms, since 2 to the power of a thousand cases is out of range.
  let logTerm = -trials * Math.LN2;
  let tail = 0;
  for (let count = 0; count <= Math.min(wins, losses); count++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((trials - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}
