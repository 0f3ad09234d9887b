'use client'
import type { ReplicaStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { ReplicaHealth, RoleBadge, StateBadge, Waiting } from '@/components/status'
import { ActionButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { ActionMenu } from '@/components/ui/menu'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { useFaultAction } from '@/features/faults/fault-dialog'
import { compareNames, type LocatedPartition } from '@/lib/cluster'
import { formatCount, plural } from '@/lib/format'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { hasListeners, Listeners } from './listeners'
import { MoveReplicaDialog } from './partition-dialogs'

const LOG_COLUMNS: Column<ReplicaStatus>[] = [
  {
    header: 'Log position',
    align: 'right',
    className: 'max-md:hidden',
    cell: ({ sequence, state }) => (state === 'down' ? '–' : formatCount(sequence)),
  },
  {
    header: 'Lag',
    align: 'right',
    className: 'w-28 max-sm:hidden',
    cell: ({ lag, role, state }) => (role === 'primary' || state === 'down' ? '–' : plural(lag, 'record')),
  },
]

const LISTENER_COLUMN: Column<ReplicaStatus> = {
  header: 'Listeners',
  cell: (replica) => <Listeners replica={replica} />,
}

export function ReplicaTable({ located }: { located: LocatedPartition }): ReactNode {
  const { service, partition } = located
  const isStateless = service.kind === 'stateless'
  const columns: Column<ReplicaStatus>[] = [
    { header: 'Node', cell: ({ node }) => <NodeLink node={node} /> },
    { header: 'Role', className: 'w-40', cell: ({ role }) => <RoleBadge role={role} isStateless={isStateless} /> },
    {
      header: 'State',
      cell: ({ state, waiting }) => (
        <div className="flex items-center gap-2">
          <StateBadge state={state} />
          {waiting && (
            <span className="min-w-48">
              <Waiting wait={waiting} />
            </span>
          )}
        </div>
      ),
    },
    {
      header: 'Health',
      className: 'max-sm:hidden',
      cell: (replica) => <ReplicaHealth partition={partition.id} replica={replica} />,
    },
    { header: 'Version', className: 'max-sm:hidden', cell: ({ version }) => version },
    ...(isStateless ? [] : LOG_COLUMNS),
    ...(hasListeners(partition) ? [LISTENER_COLUMN] : []),
    {
      header: 'Actions',
      isHeaderHidden: true,
      cell: (replica) => <ReplicaActions located={located} replica={replica} />,
    },
  ]
  const replicas = partition.replicas.toSorted((a, b) => compareNames(a.node, b.node))
  return (
    <Table
      label="Replicas"
      rows={replicas}
      columns={columns}
      rowKey={({ node }) => node}
      empty={<Empty title="No replica is placed">No node that is up matches this service’s placement.</Empty>}
    />
  )
}

function ReplicaActions({
  located: { service, partition },
  replica: { node, role, state },
}: {
  located: LocatedPartition
  replica: ReplicaStatus
}): ReactNode {
  const movePrimary = useCommand(trpc.movePrimary.mutationOptions())
  const faultAction = useFaultAction()
  const target = { partition: partition.id, node }
  const isPrimary = role === 'primary'
  return (
    <div className="flex items-center justify-end gap-1">
      {role === 'activeSecondary' && state === 'ready' && partition.status !== 'quorumLoss' && (
        <ActionButton
          size="sm"
          variant="ghost"
          className="max-sm:hidden"
          aria-label={`Make primary: ${node}`}
          isBusy={movePrimary.isPending}
          onClick={() => movePrimary.run({ partition: partition.id, to: node })}
        >
          Make primary
        </ActionButton>
      )}
      <ActionMenu
        label={`More actions for the replica on ${node}`}
        actions={[
          service.kind !== 'stateless' && {
            label: isPrimary ? 'Move primary to…' : 'Move secondary to…',
            onSelect: () =>
              openDialog((onClose) => (
                <MoveReplicaDialog partition={partition} from={node} isPrimary={isPrimary} onClose={onClose} />
              )),
          },
          faultAction('restart-replica', target),
          faultAction('remove-replica', target),
          faultAction('stop-node', { node }),
        ]}
      />
    </div>
  )
}
