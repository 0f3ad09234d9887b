import { causesOf } from './classify.js'

// Code may throw one error object again and again. A mark left on it by an earlier operation must not stop a later
// one from retrying, so marks made here are numbered, and bind only the attempts that were running at the time.
const markNumbers = new WeakMap<object, number>()
let marks = 0

export function marksSoFar(): number {
  return marks
}

/** Tells every layer above, in this process or another, not to retry. */
export function markExhausted(error: unknown): void {
  if (typeof error !== 'object' || error === null) return
  markNumbers.set(error, ++marks)
  Reflect.set(error, 'retriesExhausted', true)
}

export function isExhaustedSince(error: unknown, marksBefore: number): boolean {
  return causesOf(error).some((link) => {
    const markNumber = markNumbers.get(link)
    return markNumber === undefined ? link.retriesExhausted === true : markNumber > marksBefore
  })
}
