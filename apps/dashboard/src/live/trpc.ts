import type { AppRouter } from '@ripstop/control/types'
import { QueryClient } from '@tanstack/react-query'
import { createTRPCClient, httpLink, isTRPCClientError } from '@trpc/client'
import { createTRPCOptionsProxy } from '@trpc/tanstack-react-query'
import { withQuery } from '@/lib/routes'

export function goToSignIn(): void {
  location.assign(withQuery('/sign-in', { next: location.pathname + location.search }))
}

/** `fetch` for the control plane: its failures can be shown as they are, and a lapsed sign-in leads to the form. */
export async function fetchControl(url: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch((cause: unknown) => {
    throw init?.signal?.aborted ? cause : new Error('The server did not answer. Is Ripstop still running?', { cause })
  })
  if (response.status === 401) goToSignIn()
  return response
}

/** The platform's code for a failed procedure, such as `conflict`. */
export function errorCode(error: unknown): string | number | undefined {
  return isTRPCClientError<AppRouter>(error) ? error.data?.ripstop?.code : undefined
}

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this very machine, so the browser being offline says nothing about it.
    queries: {
      networkMode: 'always',
      gcTime: 60_000,
      retry: (failures, error) => failures < 2 && errorCode(error) === 'unavailable',
    },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
})

export const api = createTRPCClient<AppRouter>({ links: [httpLink({ url: '/api/trpc', fetch: fetchControl })] })

export const trpc = createTRPCOptionsProxy<AppRouter>({ client: api, queryClient })
