'use client'
import type { ReactNode } from 'react'
import { Page } from '@/components/ui/layout'
import { ErrorNotice } from '@/components/ui/states'

export default function PageError({ error, reset }: { error: Error; reset: () => void }): ReactNode {
  return (
    <Page title="This page failed" description="The fault is in the dashboard. The cluster is not affected.">
      <ErrorNotice error={error} onRetry={reset} />
    </Page>
  )
}
