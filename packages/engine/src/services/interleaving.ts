/**
 * Follows the waits of one run of a method: its transactions, calls, sleeps and policies. Where they overlap, the order
 * in which they end decides which branch goes on first, and so which transaction gets which number.
 */
export class Interleaving {
  private pending = 0
  /** Of the waits that have overlapped since none was pending. */
  private started = 0
  private endings = 0
  /** Branches that resume in the same instant overlap only in what they start next. */
  private earlierEndings = 0

  /** 0 if nothing is pending. Otherwise the same in two runs only if their waits ended in the same order. */
  get position(): number {
    return this.pending === 0 ? 0 : mix(mix(this.earlierEndings, this.endings), this.pending) | 1
  }

  /** Gives the number to pass to `end`. */
  begin(): number {
    if (this.pending++ === 0) {
      this.earlierEndings = this.endings
      this.started = this.endings = 0
    }
    return ++this.started
  }

  end(wait: number): void {
    this.pending--
    this.endings = mix(this.endings, wait)
  }
}

/** Stays a small integer. */
function mix(hash: number, value: number): number {
  const mixed = Math.imul(hash + 1, 0x2c1b3c6d) ^ Math.imul(value + 1, 0x297a2d39)
  return (mixed ^ (mixed >>> 15)) & 0x3fffffff
}
