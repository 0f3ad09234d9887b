'use client'
import type { ActiveFault, FaultKind } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { RecentEvents } from '@/components/recent-events'
import { ActionButton } from '@/components/ui/button'
import { Card, Page } from '@/components/ui/layout'
import { Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { RelativeTime } from '@/components/ui/time'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { FaultDescription } from './fault-description'
import { openFaultDialog } from './fault-dialog'
import { FAULT_KINDS, type InjectableKind } from './fault-kinds'
import { HealButton } from './heal-button'

const KINDS = Object.keys(FAULT_KINDS) as InjectableKind[]
const GROUPS = [...new Set(KINDS.map((kind) => FAULT_KINDS[kind].group))]

const COLUMNS: Column<ActiveFault>[] = [
  { header: 'Fault', className: 'w-full whitespace-normal', cell: (fault) => <FaultDescription active={fault} /> },
  { header: 'Started', className: 'max-md:hidden', cell: (fault) => <RelativeTime at={fault.startedAt} /> },
  { header: 'Ends', cell: ({ endsAt }) => (endsAt === undefined ? 'When healed' : <RelativeTime at={endsAt} />) },
  { header: 'Actions', isHeaderHidden: true, align: 'right', cell: (fault) => <HealButton fault={fault} /> },
]

export function FaultsPage(): ReactNode {
  const { faults } = useCluster()
  const supported = useQuery(trpc.faultKinds.queryOptions())
  return (
    <Page
      title="Faults"
      description={
        <>
          Break the running cluster on purpose. To fail or slow the calls of one dependency, use{' '}
          <TextLink href={routes.policies()}>Policies</TextLink>.
        </>
      }
    >
      <Card title="Active now" isFlush>
        <Table
          label="Faults in force"
          rows={faults}
          columns={COLUMNS}
          rowKey={(fault) => fault.id}
          empty={<p className="px-4 py-3 text-muted">No fault is active.</p>}
        />
      </Card>
      <Loaded query={supported}>
        {(kinds) => (
          <div className="grid grid-cols-1 gap-4 xl:grid-cols-3">
            {GROUPS.map((group) => (
              <Card key={group} title={group} isFlush>
                <ul className="divide-y">
                  {KINDS.filter((kind) => FAULT_KINDS[kind].group === group).map((kind) => (
                    <KindRow key={kind} kind={kind} supported={kinds} />
                  ))}
                </ul>
              </Card>
            ))}
          </div>
        )}
      </Loaded>
      <RecentEvents title="History" filter={{ types: ['fault'] }} />
    </Page>
  )
}

function KindRow({ kind, supported }: { kind: InjectableKind; supported: FaultKind[] }): ReactNode {
  const { title, effect } = FAULT_KINDS[kind]
  const isSupported = supported.includes(kind)
  return (
    <li className="flex items-center gap-3 px-4 py-2.5 xl:min-h-22">
      <div className="grow">
        <p className="font-medium">{title}</p>
        <p className="text-xs text-muted">{isSupported ? effect : 'Only an embedded cluster can inject it.'}</p>
      </div>
      <ActionButton
        size="sm"
        aria-label={`Inject: ${title}`}
        disabled={!isSupported}
        onClick={() => openFaultDialog(kind)}
      >
        Inject…
      </ActionButton>
    </li>
  )
}
