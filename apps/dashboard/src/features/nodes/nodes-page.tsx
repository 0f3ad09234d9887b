'use client'
import type { NodeStatus } from '@ripstop/core'
import { Plus } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { RecentEvents } from '@/components/recent-events'
import { HealthBadge, NodeBadge } from '@/components/status'
import { ActionButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { figureColumn } from '@/components/ui/figure-column'
import { Card, Code, Page } from '@/components/ui/layout'
import { Table, type Column } from '@/components/ui/table'
import { Elapsed } from '@/components/ui/time'
import { formatBytes, formatCount } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { NodeActions } from './node-actions'
import { AddNodeDialog } from './node-dialogs'
import { NodePage } from './node-page'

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
  figureColumn('Primaries', (node) => node.primaries, { className: 'max-sm:hidden' }),
  figureColumn('Replicas', (node) => node.replicas, { className: 'max-sm:hidden' }),
]

const DISK_COLUMN = figureColumn<NodeStatus>('Disk', (node) => node.diskBytes, {
  format: formatBytes,
  className: 'max-md:hidden',
})

const CAPACITIES_COLUMN: Column<NodeStatus> = {
  header: 'Capacities',
  className: 'max-md:hidden',
  cell: ({ capacities = [] }) =>
    capacities.map(({ name, used, capacity }) => (
      <div key={name}>
        {formatCount(used)} of {formatCount(capacity)} {name}
      </div>
    )),
}

const ACTIONS_COLUMN: Column<NodeStatus> = {
  header: 'Actions',
  isHeaderHidden: true,
  cell: (node) => <NodeActions node={node} />,
}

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
            The manager is {manager && <NodeLink node={manager} />}. To add a node, run <Code>ripstop node</Code> on its
            machine.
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
          columns={[
            ...COLUMNS,
            ...(isEmbedded ? [DISK_COLUMN] : []),
            ...(nodes.some(({ capacities }) => capacities) ? [CAPACITIES_COLUMN] : []),
            ACTIONS_COLUMN,
          ]}
          rowKey={({ name }) => name}
        />
      </Card>
      <RecentEvents filter={{ types: ['node', 'nodeDown', 'nodeUp', 'engineStarted', 'storage'] }} />
    </Page>
  )
}
