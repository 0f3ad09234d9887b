export interface Cancellable {
  cancel(reason: unknown): void
}

/**
 * The one listener that all work under a signal shares. A listener each would cost time in proportion to their number
 * on every add and remove, and Node would warn of a leak at the eleventh.
 */
class Watchers extends Set<Cancellable> {
  constructor(private readonly signal: AbortSignal) {
    super()
  }

  handleEvent(): void {
    for (const watcher of this) watcher.cancel(this.signal.reason)
  }
}

const watchersBySignal = new WeakMap<AbortSignal, Watchers>()

export function watchSignal(signal: AbortSignal, watcher: Cancellable): void {
  let watchers = watchersBySignal.get(signal)
  if (!watchers) watchersBySignal.set(signal, (watchers = new Watchers(signal)))
  if (watchers.size === 0) signal.addEventListener('abort', watchers)
  watchers.add(watcher)
}

export function unwatchSignal(signal: AbortSignal, watcher: Cancellable): void {
  const watchers = watchersBySignal.get(signal)
  if (watchers?.delete(watcher) && watchers.size === 0) signal.removeEventListener('abort', watchers)
}
