'use client'
import { useIsFetching } from '@tanstack/react-query'
import { useEffect, useState } from 'react'

const HEAD_START_MS = 300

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

/**
 * False at first. It turns true for one component at a time, when the browser has nothing else to do. The page's first
 * answers get a moment's head start, since one that arrives during slow work has to wait for it.
 */
export function useStaggered(): boolean {
  const [isDue, setDue] = useState(false)
  const isPageLoading = useIsFetching({ predicate: ({ state }) => !isDue && state.data === undefined }) > 0
  useEffect(() => {
    if (isDue) return undefined
    const start = (): void => setDue(true)
    const join = (): void => {
      waiting.add(start)
      scheduleNext()
    }
    const timer = setTimeout(join, isPageLoading ? HEAD_START_MS : 0)
    return () => {
      clearTimeout(timer)
      waiting.delete(start)
    }
  }, [isDue, isPageLoading])
  return isDue
}
