/** The times of recent events, to count exactly how many fall in a sliding window. */
export class RecentTimes {
  private times: number[] = []
  private oldest = 0

  add(time: number): void {
    this.times.push(time)
  }

  /** Forgets the events up to `time`. */
  countAfter(time: number): number {
    while (this.oldest < this.times.length && this.times[this.oldest]! <= time) this.oldest++
    if (this.oldest * 2 > this.times.length) {
      this.times = this.times.slice(this.oldest)
      this.oldest = 0
    }
    return this.times.length - this.oldest
  }
}
