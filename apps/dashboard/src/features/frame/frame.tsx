'use client'
import { QueryClientProvider, useQuery } from '@tanstack/react-query'
import { useRouter } from 'next/navigation'
import { useEffect, useSyncExternalStore, type ReactNode } from 'react'
import { DialogHost } from '@/components/ui/dialog-host'
import { ErrorNotice, Notice } from '@/components/ui/states'
import { Toaster } from '@/components/ui/toaster'
import { useStore } from '@/lib/store'
import { SessionContext } from '@/live/session'
import { connection } from '@/live/socket'
import { clusterStatus, followStatus } from '@/live/status'
import { queryClient, trpc } from '@/live/trpc'
import { ConnectionBanner, FaultsBanner } from './banners'
import { usePaletteShortcut } from './command-palette'
import { Sidebar, TopBar } from './navigation'
import { PAGE_GROUPS } from './pages'
import { Standalone } from './standalone'

export function Frame({ children }: { children: ReactNode }): ReactNode {
  return (
    <QueryClientProvider client={queryClient}>
      <WhenConnected>
        <Chrome>{children}</Chrome>
      </WhenConnected>
    </QueryClientProvider>
  )
}

function hasStatus(): boolean {
  return clusterStatus.get() !== undefined
}

/** Holds pages back until the session and the status are known, so that none of them has to do without. */
function WhenConnected({ children }: { children: ReactNode }): ReactNode {
  useEffect(followStatus, [])
  const isReady = useSyncExternalStore(clusterStatus.subscribe, hasStatus, () => false)
  const link = useStore(connection)
  const session = useQuery(
    trpc.whoami.queryOptions(undefined, { refetchInterval: ({ state }) => !state.data && 1_000 }),
  )
  if (isReady && session.data) return <SessionContext value={session.data}>{children}</SessionContext>
  return (
    <Standalone title="Connecting">
      {link.state === 'engineDown' ? (
        <Notice tone="busy" title="Waiting for the engine">
          {link.reason}
        </Notice>
      ) : session.error ? (
        <ErrorNotice error={session.error} />
      ) : link.state === 'disconnected' ? (
        <Notice tone="warning" title="No live connection">
          Trying again. A proxy in front of Ripstop must pass WebSockets through.
        </Notice>
      ) : (
        <p role="status" className="text-center text-muted">
          Connecting…
        </p>
      )}
    </Standalone>
  )
}

function Chrome({ children }: { children: ReactNode }): ReactNode {
  const router = useRouter()
  usePaletteShortcut()
  useEffect(() => {
    for (const path of Object.values(PAGE_GROUPS)
      .flat()
      .flatMap((page) => page.below ?? []))
      router.prefetch(path)
  }, [router])
  return (
    <div className="lg:pl-52">
      <a
        href="#content"
        className="fixed -top-12 left-2 z-50 rounded-md bg-accent px-3 py-2 text-on-accent focus:top-2"
      >
        Skip to the page
      </a>
      <Sidebar />
      <header className="sticky top-0 z-30">
        <TopBar />
        <ConnectionBanner />
        <FaultsBanner />
      </header>
      <main id="content" className="pb-16">
        {children}
      </main>
      <DialogHost />
      <Toaster />
    </div>
  )
}
