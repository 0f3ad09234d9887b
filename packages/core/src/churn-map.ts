const MIN_DELETES_PER_RENEWAL = 128

/**
 * A map for entries that come and go at a high rate. When V8 rehashes a `Map`, the old table keeps its entries and
 * points to the new one. Once one table has reached the old generation, that chain drags every later entry there too,
 * and young collections take many times longer. Starting afresh now and then cuts the chain.
 */
export class ChurnMap<K, V> {
  private entries = new Map<K, V>()
  private deletes = 0

  get size(): number {
    return this.entries.size
  }

  get(key: K): V | undefined {
    return this.entries.get(key)
  }

  has(key: K): boolean {
    return this.entries.has(key)
  }

  set(key: K, value: V): void {
    this.entries.set(key, value)
  }

  delete(key: K): void {
    if (!this.entries.delete(key) || ++this.deletes < MIN_DELETES_PER_RENEWAL + 2 * this.entries.size) return
    this.deletes = 0
    this.entries = new Map(this.entries)
  }

  /** In the order in which they were added. One that is deleted meanwhile is skipped. */
  *values(): Generator<V, void> {
    const [keys, values] = [[...this.entries.keys()], [...this.entries.values()]]
    for (let at = 0; at < keys.length; at++) if (this.entries.get(keys[at]!) === values[at]) yield values[at]!
  }
}
