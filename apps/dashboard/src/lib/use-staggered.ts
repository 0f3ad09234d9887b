'use client'
import { useEffect, useState } from 'react'

const waiting = new Set<() => void>()
let isScheduled = false

/** Safari has no idle callback, and gets the moment after the next frame. */
function whenIdle(work: () => void): void {
  if (typeof requestIdleCallback === 'function') requestIdleCallback(work, { timeout: 200 })
  else requestAnimationFrame(() => setTimeout(work))
}

function scheduleNext(): void {
  if (isScheduled || waiting.size === 0) return
  isScheduled = true
  whenIdle(() => {
    const [start] = waiting
    if (start) waiting.delete(start)
    start?.()
    isScheduled = false
    scheduleNext()
  })
}

/** False at first. It turns true for one component at a time, when the browser has nothing else to do. */
export function useStaggered(): boolean {
  const [isDue, setDue] = useState(false)
  useEffect(() => {
    const start = (): void => setDue(true)
    waiting.add(start)
    scheduleNext()
    return () => void waiting.delete(start)
  }, [])
  return isDue
}
