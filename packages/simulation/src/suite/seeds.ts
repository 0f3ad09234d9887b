export function seedRange(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index)
}

/** Every seed that has ever failed. Add to it, and never take from it. */
const FAILED_ONCE: number[] = [
  7, 12, 54, 61, 65, 74, 81, 84, 98, 106, 128, 136, 334, 336, 518, 567, 644, 673, 758, 489, 648, 1718, 3036, 4706, 5112,
  5878, 109, 447, 2371,
]

export const CI_SEEDS = [...new Set([...seedRange(1, 200), ...FAILED_ONCE])]
