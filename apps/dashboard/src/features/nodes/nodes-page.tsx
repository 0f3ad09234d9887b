'use client'
import type { NodeStatus } from '@ripstop/core'
import { ChartGantt, Plus } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink, PartitionLink } from '@/components/links'
import { RecentEvents } from '@/components/recent-events'
import { HealthBadge, NodeBadge, ReplicaHealth, RoleBadge, StateBadge } from '@/components/status'
import { ActionButton, LinkButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { Card, Code, Page, Stat, Stats } from '@/components/ui/layout'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { Elapsed } from '@/components/ui/time'
import { NOTABLE_TYPES } from '@/features/events/event-types'
import { Problems } from '@/features/health/problems'
import { allPartitions } from '@/lib/cluster'
import { formatBytes, formatCount, humanize, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { AddNodeDialog, NodeActions } from './node-actions'

const COLUMNS: Column<NodeStatus>[] = [
  { header: 'Node', sortBy: (node) => node.name, cell: (node) => <NodeLink node={node.name} /> },
  { header: 'Status', sortBy: (node) => node.status, cell: (node) => <NodeBadge node={node} /> },
  { header: 'For', className: 'text-muted max-md:hidden', cell: (node) => <Elapsed since={node.since} /> },
  {
    header: 'Health',
    className: 'max-sm:hidden',
    sortBy: (node) => node.health,
    cell: (node) => <HealthBadge state={node.health} entity={node.name} />,
  },
  {
    header: 'Fault domain',
    className: 'max-md:hidden',
    sortBy: (node) => node.faultDomain,
    cell: (node) => node.faultDomain,
  },
  {
    header: 'Upgrade domain',
    className: 'max-md:hidden',
    sortBy: (node) => node.upgradeDomain,
    cell: (node) => node.upgradeDomain,
  },
  {
    header: 'Primaries',
    className: 'max-sm:hidden',
    align: 'right',
    sortBy: (node) => node.primaries,
    cell: (node) => formatCount(node.primaries),
  },
  {
    header: 'Replicas',
    className: 'max-sm:hidden',
    align: 'right',
    sortBy: (node) => node.replicas,
    cell: (node) => formatCount(node.replicas),
  },
  {
    header: 'Disk',
    className: 'max-md:hidden',
    align: 'right',
    sortBy: (node) => node.diskBytes,
    cell: (node) => formatBytes(node.diskBytes),
  },
  { header: 'Actions', isHeaderHidden: true, cell: (node) => <NodeActions node={node} /> },
]

const DISKLESS_COLUMNS = COLUMNS.filter(({ header }) => header !== 'Disk')

export function NodesPage(): ReactNode {
  const { nodes, mode, manager } = useCluster()
  const [{ node }] = useUrlState()
  if (node !== undefined) return <NodePage name={node} />
  const isEmbedded = mode === 'embedded'
  return (
    <Page
      title="Nodes"
      description={
        isEmbedded ? (
          'Each node has its own folder and log. All of them run on this machine.'
        ) : (
          <>
            The manager is {manager}. To add a node, run <Code>ripstop node</Code> on its machine.
          </>
        )
      }
      actions={
        isEmbedded && (
          <ActionButton icon={<Plus />} onClick={() => openDialog((onClose) => <AddNodeDialog onClose={onClose} />)}>
            Add node
          </ActionButton>
        )
      }
    >
      <Card isFlush>
        <Table
          label="Nodes"
          rows={nodes}
          columns={isEmbedded ? COLUMNS : DISKLESS_COLUMNS}
          rowKey={({ name }) => name}
        />
      </Card>
      <RecentEvents filter={{ types: ['node', 'nodeDown', 'nodeUp', 'engineStarted', 'storage'] }} />
    </Page>
  )
}

function NodePage({ name }: { name: string }): ReactNode {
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
              sortBy: (replica) => replica.health,
              cell: (replica) => <ReplicaHealth partition={replica.partition} replica={replica} />,
            },
            { header: 'Version', sortBy: (replica) => replica.version, cell: (replica) => replica.version },
            {
              header: 'Lag',
              align: 'right',
              sortBy: (replica) => replica.lag,
              cell: (replica) => formatCount(replica.lag),
            },
          ]}
        />
      </Card>
      <RecentEvents filter={{ node: name, types: NOTABLE_TYPES }} />
    </Page>
  )
}
