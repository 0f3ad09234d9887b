'use client'
import type { ReactNode } from 'react'
import { Page } from '@/components/ui/layout'
import { Tabs } from '@/components/ui/tabs'
import { AuditLog } from './audit-log'
import { Tokens } from './tokens'

export function AccessPage(): ReactNode {
  return (
    <Page title="Access" description="Who may use this cluster, and what they have changed.">
      <Tabs
        label="Access"
        tabs={[
          { id: 'tokens', label: 'Tokens', content: <Tokens /> },
          { id: 'audit', label: 'Audit log', content: <AuditLog /> },
        ]}
      />
    </Page>
  )
}
