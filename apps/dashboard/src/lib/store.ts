'use client'
import { useSyncExternalStore } from 'react'

/** A value kept outside React. However often it changes, readers hear of it at most once an animation frame. */
export class Store<Value> {
  #value: Value
  #isScheduled = false
  readonly #listeners = new Set<() => void>()

  constructor(readonly initial: Value) {
    this.#value = initial
  }

  readonly get = (): Value => this.#value

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  set(value: Value): void {
    this.#value = value
    if (this.#isScheduled) return
    this.#isScheduled = true
    requestAnimationFrame(() => {
      this.#isScheduled = false
      for (const listener of this.#listeners) listener()
    })
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  return useSyncExternalStore(store.subscribe, store.get, () => store.initial)
}
