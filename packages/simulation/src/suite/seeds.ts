export function seedRange(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index)
}

/** Every seed that has ever failed. Add to it, and never take from it. */
const FAILED_ONCE: number[] = []

export const CI_SEEDS = [...new Set([...seedRange(1, 200), ...FAILED_ONCE])]
