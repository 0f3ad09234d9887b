'use client'
import type { RouterOutputs } from '@ripstop/control/types'
import { createContext, use } from 'react'

export type Session = RouterOutputs['whoami']

export const READ_ONLY_HINT = 'You signed in with a read-only token. This needs an admin token.'

export const SessionContext = createContext<Session | undefined>(undefined)

export function useSession(): Session {
  const session = use(SessionContext)
  if (!session) throw new Error('useSession works only inside the signed-in frame')
  return session
}

export function useIsAdmin(): boolean {
  return useSession().scope === 'admin'
}
