export type Operation =
  | { on: 'dictionary'; method: 'get' | 'has' | 'delete'; key: string }
  | {
      on: 'dictionary'
      method: 'set' | 'tryAdd' | 'getOrAdd' | 'addOrUpdate' | 'tryUpdate'
      key: string
      value: number
    }
  | { on: 'queue'; method: 'dequeue' | 'peek' }
  | { on: 'concurrentQueue'; method: 'dequeue' }
  | { on: 'queue' | 'concurrentQueue'; method: 'enqueue'; value: number }

/** What `tryUpdate` expects to find. */
export const EXPECTED = 1

export interface Contents {
  dictionary: [string, number][]
  queue: number[]
}

/** The three collections as they would be with one thread and no faults. */
export class CollectionModel {
  readonly concurrentQueue = new Set<number>()
  private readonly dictionary = new Map<string, number>()
  private readonly queue: number[] = []

  get contents(): Contents {
    return { dictionary: [...this.dictionary].sort(([a], [b]) => (a < b ? -1 : 1)), queue: [...this.queue] }
  }

  /** Gives the right result. The concurrent queue may give any item or none, so it is told the one that it gave. */
  apply(operation: Operation, actual: unknown): unknown {
    if (operation.on === 'dictionary') return this.applyToDictionary(operation)
    if (operation.method === 'enqueue') {
      if (operation.on === 'queue') this.queue.push(operation.value)
      else this.concurrentQueue.add(operation.value)
      return undefined
    }
    if (operation.on === 'concurrentQueue') return this.concurrentQueue.delete(actual as number) ? actual : undefined
    return operation.method === 'peek' ? this.queue[0] : this.queue.shift()
  }

  private applyToDictionary(operation: Operation & { on: 'dictionary' }): unknown {
    const { dictionary } = this
    const { key } = operation
    const current = dictionary.get(key)
    switch (operation.method) {
      case 'get':
        return current
      case 'has':
        return current !== undefined
      case 'delete':
        dictionary.delete(key)
        return current
      case 'set':
        return void dictionary.set(key, operation.value)
      case 'tryAdd':
        dictionary.set(key, current ?? operation.value)
        return current === undefined
      case 'getOrAdd':
        return dictionary.set(key, current ?? operation.value).get(key)
      case 'addOrUpdate':
        return dictionary.set(key, (current ?? 0) + operation.value).get(key)
      case 'tryUpdate':
        if (current === EXPECTED) dictionary.set(key, operation.value)
        return current === EXPECTED
    }
  }
}
