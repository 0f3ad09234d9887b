'use client'
import { ChartGantt } from 'lucide-react'
import type { ReactNode } from 'react'
import { PartitionLink } from '@/components/links'
import { RecentEvents } from '@/components/recent-events'
import { HealthBadge, NodeBadge, ReplicaHealth, RoleBadge, StateBadge } from '@/components/status'
import { LinkButton } from '@/components/ui/button'
import { figureColumn } from '@/components/ui/figure-column'
import { Card, Page, Stat, Stats } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table } from '@/components/ui/table'
import { Elapsed } from '@/components/ui/time'
import { NOTABLE_TYPES } from '@/features/events/event-types'
import { Problems } from '@/features/health/problems'
import { allPartitions } from '@/lib/cluster'
import { formatBytes, formatCount, humanize, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'
import { NodeActions } from './node-actions'

export function NodePage({ name }: { name: string }): ReactNode {
  const status = useCluster()
  const node = status.nodes.find((candidate) => candidate.name === name)
  const crumbs = [{ label: 'Nodes', href: routes.nodes() }]
  if (!node)
    return (
      <Page title={name} crumbs={crumbs}>
        <Card>
          <Empty title="The cluster has no such node">It may have been removed.</Empty>
        </Card>
      </Page>
    )

  const replicas = allPartitions(status).flatMap(({ service, partition }) =>
    partition.replicas
      .filter((replica) => replica.node === name)
      .map((replica) => ({ ...replica, partition: partition.id, isStateless: service.kind === 'stateless' })),
  )
  const properties = Object.entries(node.properties).map(([key, value]) => `${key} = ${value}`)
  return (
    <Page
      title={name}
      crumbs={crumbs}
      badges={
        <>
          <NodeBadge node={node} />
          <HealthBadge state={node.health} entity={name} />
        </>
      }
      description={properties.join(', ')}
      actions={
        <>
          <LinkButton size="sm" icon={<ChartGantt />} href={routes.timeline({ node: name })}>
            Timeline
          </LinkButton>
          <NodeActions node={node} />
        </>
      }
    >
      <Problems entity={name} state={node.health} />
      <Stats>
        <Stat label={`${humanize(node.status)} for`}>
          <Elapsed since={node.since} />
        </Stat>
        <Stat label="Fault domain">{node.faultDomain}</Stat>
        <Stat label="Upgrade domain">{node.upgradeDomain}</Stat>
        <Stat label="Replicas" hint={plural(node.primaries, 'primary', 'primaries')}>
          {formatCount(node.replicas)}
        </Stat>
        {status.mode === 'embedded' && <Stat label="Disk">{formatBytes(node.diskBytes)}</Stat>}
        {node.capacities?.map(({ name: resource, used, capacity }) => (
          <Stat key={resource} label={resource} hint={`of a capacity of ${formatCount(capacity)}`}>
            {formatCount(used)}
          </Stat>
        ))}
      </Stats>
      <Card title="Replicas" isFlush>
        <Table
          label="Replicas on this node"
          rows={replicas}
          rowKey={(replica) => replica.partition}
          maxHeight={420}
          empty={<Empty title="This node holds no replica" />}
          columns={[
            {
              header: 'Partition',
              sortBy: (replica) => replica.partition,
              cell: (replica) => <PartitionLink partition={replica.partition} />,
            },
            {
              header: 'Role',
              sortBy: (replica) => replica.role,
              cell: (replica) => <RoleBadge role={replica.role} isStateless={replica.isStateless} />,
            },
            {
              header: 'State',
              sortBy: (replica) => replica.state,
              cell: (replica) => <StateBadge state={replica.state} />,
            },
            {
              header: 'Health',
              className: 'max-sm:hidden',
              sortBy: (replica) => replica.health,
              cell: (replica) => <ReplicaHealth partition={replica.partition} replica={replica} />,
            },
            {
              header: 'Version',
              className: 'max-sm:hidden',
              sortBy: (replica) => replica.version,
              cell: (replica) => replica.version,
            },
            figureColumn<(typeof replicas)[number]>(
              'Lag',
              ({ state, role, lag, isStateless }) =>
                state === 'down' || role === 'primary' || isStateless ? undefined : lag,
              { className: 'max-sm:hidden' },
            ),
          ]}
        />
      </Card>
      <RecentEvents filter={{ node: name, types: NOTABLE_TYPES }} />
    </Page>
  )
}
