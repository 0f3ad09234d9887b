import { seededRandom, type Random } from '@ripstop/core'

/** Seeded choices. */
export class Dice {
  readonly random: Random

  constructor(seed: number) {
    this.random = seededRandom(seed)
  }

  /** A stream of its own, so that one part's draws do not shift another's. */
  fork(): Dice {
    return new Dice(this.below(2 ** 32))
  }

  chance(share: number): boolean {
    return share > 0 && this.random() < share
  }

  /** An integer from 0 to `limit - 1`. */
  below(limit: number): number {
    return Math.floor(this.random() * limit)
  }

  between(low: number, high: number): number {
    return low + this.random() * (high - low)
  }

  /** Each order of magnitude is as likely as the next, which suits durations. */
  spread(low: number, high: number): number {
    // Squaring and roots are exact on every platform; `Math.pow` is not.
    let value = low
    for (let ratio = Math.sqrt(high / low); ratio > 1.01; ratio = Math.sqrt(ratio)) if (this.chance(0.5)) value *= ratio
    return value
  }

  pick<Item>(items: readonly Item[]): Item {
    if (items.length === 0) throw new RangeError('There is nothing to pick from')
    return items[this.below(items.length)] as Item
  }

  weighted<Item>(choices: readonly (readonly [Item, number])[]): Item {
    let left = this.random() * choices.reduce((sum, [, weight]) => sum + weight, 0)
    return (choices.find(([, weight]) => (left -= weight) < 0) ?? this.pick(choices))[0]
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const left = [...items]
    return items.map(() => left.splice(this.below(left.length), 1)[0] as Item)
  }
}
