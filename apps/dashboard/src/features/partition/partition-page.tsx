'use client'
import { ArrowRightLeft, Database, Layers, Lock } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { RecentEvents } from '@/components/recent-events'
import { HealthBadge, StateBadge, Waiting } from '@/components/status'
import { ActionButton, LinkButton } from '@/components/ui/button'
import { Card, Page, Stat, Stats } from '@/components/ui/layout'
import { ActionMenu } from '@/components/ui/menu'
import { Empty } from '@/components/ui/states'
import { NOTABLE_TYPES } from '@/features/events/event-types'
import { useFaultAction } from '@/features/faults/fault-dialog'
import { Problems } from '@/features/health/problems'
import { Timeline } from '@/features/timeline/timeline'
import { findPartition, keysOf, primaryOf, type LocatedPartition } from '@/lib/cluster'
import { formatCount, humanize, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { QuorumLossNotice } from './quorum-loss'
import { ReplicaTable } from './replica-table'

export function PartitionPage(): ReactNode {
  const [{ id }] = useUrlState()
  const located = findPartition(useCluster(), id)
  const apps = { label: 'Apps', href: routes.apps() }
  if (!located) {
    return (
      <Page title={id ?? 'Partition'} crumbs={[apps]}>
        <Card>
          <Empty icon={<Layers />} title="The cluster has no such partition">
            Its app may have been removed.
          </Empty>
        </Card>
      </Page>
    )
  }
  const { app, service, partition } = located
  const isStateless = service.kind === 'stateless'
  return (
    <Page
      title={partition.id}
      crumbs={[
        apps,
        { label: app.name, href: routes.app({ name: app.name }) },
        { label: service.name, href: routes.app({ name: app.name, service: service.name }) },
      ]}
      badges={
        <>
          <StateBadge state={partition.status} />
          <HealthBadge state={partition.health} entity={partition.id} />
        </>
      }
      actions={
        !isStateless && <PartitionActions partition={partition.id} canMove={partition.status !== 'quorumLoss'} />
      }
    >
      {partition.status === 'quorumLoss' ? (
        <QuorumLossNotice partition={partition} />
      ) : (
        <Problems entity={partition.id} state={partition.health} />
      )}
      {!isStateless && <Figures located={located} />}
      <Card
        title={isStateless ? 'Instances' : 'Replicas'}
        isFlush
        actions={partition.status !== 'quorumLoss' && partition.waiting && <Waiting wait={partition.waiting} />}
      >
        <ReplicaTable located={located} />
      </Card>
      <Timeline key={partition.id} title="Timeline" filter={{ app: app.name, partition: partition.id }} />
      <RecentEvents filter={{ partition: partition.id, types: [...NOTABLE_TYPES, 'role'] }} />
    </Page>
  )
}

function PartitionActions({ partition, canMove }: { partition: string; canMove: boolean }): ReactNode {
  const move = useCommand(trpc.movePrimary.mutationOptions())
  const faultAction = useFaultAction()
  return (
    <>
      <LinkButton icon={<Database />} href={routes.state({ partition })}>
        State
      </LinkButton>
      <LinkButton icon={<Lock />} href={routes.locks({ partition })}>
        Locks
      </LinkButton>
      <ActionButton
        variant="primary"
        icon={<ArrowRightLeft />}
        disabled={!canMove}
        isBusy={move.isPending}
        onClick={() => move.run({ partition })}
      >
        Move primary
      </ActionButton>
      <ActionMenu
        label="Faults for this partition"
        actions={[faultAction('quorum-loss', { partition }), faultAction('data-loss', { partition })]}
      />
    </>
  )
}

function Figures({ located: { service, partition } }: { located: LocatedPartition }): ReactNode {
  const keptIn = useCluster().mode === 'embedded' ? 'Synced to disk' : 'Stored in PostgreSQL'
  const primary = primaryOf(partition)
  const ready = partition.replicas.filter(({ state }) => state === 'ready')
  return (
    <Stats>
      <Stat label="Primary" hint={primary && `Version ${primary.version}`}>
        {primary ? <NodeLink node={primary.node} /> : 'None'}
      </Stat>
      <Stat label="Epoch" hint="One for each primary">
        {formatCount(partition.epoch)}
      </Stat>
      <Stat label="Replicas ready" hint={service.persisted ? keptIn : 'In memory only'}>
        {ready.length} of {service.replicas.target}
      </Stat>
      <Stat label="Most lag" hint="Of the ready replicas">
        {primary ? plural(Math.max(0, ...ready.map(({ lag }) => lag)), 'record') : '–'}
      </Stat>
      <Stat label="Partitioning" hint={keysOf(service, partition) ?? plural(service.partitions.length, 'partition')}>
        {service.kind === 'actor' ? 'By actor id' : humanize(service.scheme.scheme)}
      </Stat>
    </Stats>
  )
}
