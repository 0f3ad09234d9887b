export interface Ordered {
  atMs: number
  order: number
}

const isBefore = (a: Ordered, b: Ordered): boolean => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order)

/** A binary heap: earliest first, and first come first served among equals. */
export class TaskQueue<Item extends Ordered> {
  private readonly items: Item[] = []

  push(item: Item): void {
    const { items } = this
    let at = items.length
    while (at > 0) {
      const parent = items[(at - 1) >> 1] as Item
      if (!isBefore(item, parent)) break
      items[at] = parent
      at = (at - 1) >> 1
    }
    items[at] = item
  }

  pop(): Item | undefined {
    const { items } = this
    const first = items[0]
    const last = items.pop()
    if (last === undefined || last === first) return first
    let at = 0
    for (let child = 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && isBefore(items[child + 1] as Item, items[child] as Item)) child++
      if (!isBefore(items[child] as Item, last)) break
      items[at] = items[child] as Item
      at = child
    }
    items[at] = last
    return first
  }
}
