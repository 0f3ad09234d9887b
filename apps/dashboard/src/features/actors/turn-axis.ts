export interface Period {
  from: number
  to: number
}

export interface FoldedAxis {
  /** From 0 to 1, for a time within one of the periods. */
  position(at: number): number
  /** The idle times that were folded away. */
  folds: { position: number; durationMs: number }[]
}

/** Of the whole axis, what all folds together may take. */
const MAX_FOLDED_SHARE = 0.3
const FOLD_SHARE = 0.03

/**
 * A time axis on which busy time is to scale and each idle time is a narrow fold. Turns take milliseconds and are
 * often seconds apart, so on a plain axis none could be seen.
 */
export function foldIdleTime(periods: readonly Period[]): FoldedAxis {
  const busy: Period[] = []
  for (const { from, to } of periods.toSorted((a, b) => a.from - b.from)) {
    const last = busy.at(-1)
    if (last && from <= last.to) last.to = Math.max(last.to, to)
    else busy.push({ from, to: Math.max(from, to) })
  }
  const foldCount = Math.max(0, busy.length - 1)
  const foldShare = Math.min(FOLD_SHARE, MAX_FOLDED_SHARE / Math.max(1, foldCount))
  // The clock counts whole milliseconds, so a quick turn has no length of its own.
  const lengthOf = ({ from, to }: Period): number => Math.max(1, to - from)
  const sharePerMs = (1 - foldShare * foldCount) / busy.reduce((sum, period) => sum + lengthOf(period), 0)

  let start = 0
  const stretches = busy.map((period) => {
    const stretch = { ...period, start }
    start += lengthOf(period) * sharePerMs + foldShare
    return stretch
  })
  return {
    position(at) {
      const stretch = stretches.findLast(({ from }) => from <= at)
      return stretch ? stretch.start + (Math.min(at, stretch.to) - stretch.from) * sharePerMs : 0
    },
    folds: stretches.slice(1).map((stretch, index) => ({
      position: stretch.start - foldShare / 2,
      durationMs: stretch.from - stretches[index]!.to,
    })),
  }
}
