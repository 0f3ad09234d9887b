'use client'
import type { PartitionStatus } from '@ripstop/core'
import { Database } from 'lucide-react'
import type { ReactNode } from 'react'
import { PartitionLink } from '@/components/links'
import { StateBadge, Waiting } from '@/components/status'
import { LinkButton } from '@/components/ui/button'
import { Card, Page } from '@/components/ui/layout'
import { Empty, Notice } from '@/components/ui/states'
import { Tabs } from '@/components/ui/tabs'
import { allPartitions, type LocatedPartition } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { CollectionBrowser } from './collection-browser'
import { ReplicaComparisonCard } from './replica-comparison'
import { StatePickers } from './state-pickers'

export function StatePage(): ReactNode {
  const [query] = useUrlState()
  const partitions = allPartitions(useCluster()).filter(({ service }) => service.kind !== 'stateless')
  const chosen = query.partition
    ? partitions.find(({ partition }) => partition.id === query.partition)
    : (partitions.find(({ service }) => service.kind === 'stateful') ?? partitions[0])
  return (
    <Page
      title="State"
      description="What each partition has committed. Looking takes no locks."
      actions={chosen && <StatePickers chosen={chosen} partitions={partitions} />}
    >
      {chosen ? <PartitionState key={chosen.partition.id} {...chosen} /> : <NoPartition id={query.partition} />}
    </Page>
  )
}

function PartitionState({ partition }: LocatedPartition): ReactNode {
  const [{ node }] = useUrlState()
  return (
    <>
      {partition.status !== 'ready' && (
        <Notice
          tone={partition.status === 'quorumLoss' ? 'error' : 'warning'}
          title={
            <>
              <PartitionLink partition={partition.id} /> <StateBadge state={partition.status} />
            </>
          }
        >
          {partition.waiting && <Waiting wait={partition.waiting} />}
        </Notice>
      )}
      <Tabs
        label="Views of the partition"
        tabs={[
          {
            id: 'entries',
            label: 'Collections',
            content:
              node === undefined && partition.status === 'quorumLoss' ? (
                <NoPrimary partition={partition} />
              ) : (
                <CollectionBrowser partition={partition.id} />
              ),
          },
          { id: 'replicas', label: 'Compare replicas', content: <ReplicaComparisonCard partition={partition.id} /> },
        ]}
      />
    </>
  )
}

function NoPrimary({ partition: { id, replicas } }: { partition: PartitionStatus }): ReactNode {
  const readable = replicas.find(({ state }) => state === 'ready')?.node
  return (
    <Card>
      <Empty
        icon={<Database />}
        title="There is no primary to read"
        action={
          readable && <LinkButton href={routes.state({ partition: id, node: readable })}>Read {readable}</LinkButton>
        }
      >
        {readable && 'A secondary can still be read. It may lack the latest writes.'}
      </Empty>
    </Card>
  )
}

function NoPartition({ id }: { id: string | undefined }): ReactNode {
  return (
    <Card>
      {id ? (
        <Empty
          icon={<Database />}
          title={`There is no stateful partition ${id}`}
          action={<LinkButton href={routes.state()}>Choose another</LinkButton>}
        >
          Its app may have been removed, or its service may be stateless.
        </Empty>
      ) : (
        <Empty
          icon={<Database />}
          title="No app keeps state yet"
          action={<LinkButton href={routes.apps()}>Deploy an app</LinkButton>}
        >
          The collections of stateful services and the state of actors appear here.
        </Empty>
      )}
    </Card>
  )
}
