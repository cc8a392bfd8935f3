// How amounts read in every output.

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return withRemainder(`${minutes} min`, seconds % 60, "s");
  return withRemainder(`${Math.floor(minutes / 60)} h`, minutes % 60, "min");
}

function withRemainder(whole: string, remainder: number, unit: string): string {
  return remainder === 0 ? whole : `${whole} ${remainder} ${unit}`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  const withCommas = String(count).replace(/\B(?=(\d{3})+$)/g, ",");
  return `${withCommas} ${count === 1 ? noun : nouns}`;
}

export function formatCost(dollars: number | undefined): string {
  if (dollars === undefined) return "cost unknown";
  if (dollars > 0 && dollars < 0.0001) return "under $0.0001";
  const decimals = dollars === 0 || dollars >= 1 ? 2 : 4;
  return `$${dollars.toFixed(decimals)}`;
}
