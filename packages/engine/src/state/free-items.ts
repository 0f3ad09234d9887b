import type { Rows } from './rows.js'

/** The keys of the committed items of a concurrent queue that no transaction has taken, and those who wait for one. */
export class FreeItems {
  private readonly waiters = new Set<() => void>()

  constructor(private readonly rows: Rows) {}

  get size(): number {
    return this.rows.size
  }

  firstKey(): string | undefined {
    return this.rows.first()?.[0]
  }

  take(key: string): void {
    this.rows.delete(key)
  }

  /** An item that comes back keeps its key, so it returns to the head. */
  add(key: string): void {
    this.rows.set(key, '')
    this.wakeOne()
  }

  /** Wakes the longest waiter, if there is something for it. */
  wakeOne(): void {
    const [first] = this.waiters
    if (!first || this.rows.size === 0) return
    this.waiters.delete(first)
    first()
  }

  /** Gives a function that ends the wait. */
  wait(wake: () => void): () => void {
    this.waiters.add(wake)
    return () => void this.waiters.delete(wake)
  }
}
