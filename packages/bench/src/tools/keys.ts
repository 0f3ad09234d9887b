export const RECORD = 'x'.repeat(100)

export function recordKey(index: number): string {
  return `user${String(index).padStart(8, '0')}`
}

export function randomBelow(count: number): number {
  return Math.floor(Math.random() * count)
}

/** Draws from `count` items with YCSB's skew, by searching the exact distribution. The popular ones are scattered. */
export function zipfian(count: number): () => number {
  const cumulative = new Float64Array(count)
  let total = 0
  for (let rank = 0; rank < count; rank++) cumulative[rank] = total += (rank + 1) ** -0.99
  return () => {
    const roll = Math.random() * total
    let [low, high] = [0, count - 1]
    while (low < high) {
      const middle = (low + high) >> 1
      if (cumulative[middle]! < roll) low = middle + 1
      else high = middle
    }
    return (low * 7_919) % count
  }
}
