'use client'
import { useSearchParams } from 'next/navigation'
import { useCallback, useMemo } from 'react'
import { withQuery, type QueryValues } from './routes'

type SetUrlState = (changes: QueryValues, options?: { push?: boolean }) => void

/** The page's query as state. Changes are merged in, and `undefined` or '' removes a name. `push` adds a Back step. */
export function useUrlState(): [Record<string, string | undefined>, SetUrlState] {
  const params = useSearchParams()
  const values = useMemo(() => Object.fromEntries(params), [params])
  const set = useCallback<SetUrlState>((changes, options) => {
    const url = withQuery(location.pathname, {
      ...Object.fromEntries(new URLSearchParams(location.search)),
      ...changes,
    })
    history[options?.push ? 'pushState' : 'replaceState'](null, '', url)
  }, [])
  return [values, set]
}
