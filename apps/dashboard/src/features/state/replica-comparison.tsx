'use client'
import type { ReplicaComparison } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { RefreshCw } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink, PartitionLink } from '@/components/links'
import { LinkedText } from '@/components/message'
import { RoleBadge } from '@/components/status'
import { Badge } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { Loaded, Notice } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { formatCount } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { trpc } from '@/live/trpc'

type Replica = ReplicaComparison['replicas'][number]

/** Each replica reads all of its state for this, so it runs only when asked. */
export function ReplicaComparisonCard({ partition }: { partition: string }): ReactNode {
  const [, setQuery] = useUrlState()
  const comparison = useQuery(trpc.compareReplicas.queryOptions({ partition }, { staleTime: 'static', gcTime: 0 }))
  const replicas = comparison.data?.replicas ?? []
  const columns: Column<Replica>[] = [
    { header: 'Node', cell: ({ node }) => <NodeLink node={node} /> },
    { header: 'Role', cell: ({ role }) => <RoleBadge role={role} /> },
    { header: 'Result', cell: (replica) => <ReplicaResult replica={replica} replicas={replicas} /> },
    {
      header: 'Log position',
      align: 'right',
      cell: ({ sequence }) => (sequence === undefined ? '–' : formatCount(sequence)),
    },
    { header: 'Rows', align: 'right', cell: ({ rows }) => (rows === undefined ? '–' : formatCount(rows)) },
    { header: 'Digest', className: 'font-mono text-xs', cell: ({ digest }) => digest?.slice(0, 16) ?? '–' },
    {
      header: 'Actions',
      isHeaderHidden: true,
      align: 'right',
      cell: ({ node, error }) =>
        error === undefined && (
          <Button size="sm" onClick={() => setQuery({ partition, node, tab: undefined }, { push: true })}>
            Read {node}
          </Button>
        ),
    },
  ]
  return (
    <Card
      isFlush
      title="Replicas"
      description="Each replica makes a digest of all that it holds. At the same log position, the digests must match."
      actions={
        <Button icon={<RefreshCw />} isBusy={comparison.isFetching} onClick={() => void comparison.refetch()}>
          Compare again
        </Button>
      }
    >
      <Loaded query={comparison}>
        {(result) => (
          <>
            <div className="p-3">
              <Verdict partition={partition} {...result} />
            </div>
            <Table label="Replicas" rows={replicas} columns={columns} rowKey={({ node }) => node} />
          </>
        )}
      </Loaded>
    </Card>
  )
}

function peersOf(replica: Replica, replicas: Replica[]): Replica[] {
  return replicas.filter(
    (other) => other !== replica && other.digest !== undefined && other.sequence === replica.sequence,
  )
}

function ReplicaResult({ replica, replicas }: { replica: Replica; replicas: Replica[] }): ReactNode {
  if (replica.error !== undefined) {
    return (
      <span className="block min-w-48 whitespace-normal">
        <Badge tone="warning">No answer</Badge>{' '}
        <span className="text-xs text-muted">
          <LinkedText text={replica.error} />
        </span>
      </span>
    )
  }
  const peers = peersOf(replica, replicas)
  if (peers.length === 0) return <Badge>Alone at its position</Badge>
  const differing = peers.filter(({ digest }) => digest !== replica.digest).map(({ node }) => node)
  if (differing.length === 0) return <Badge tone="ok">Identical</Badge>
  return <Badge tone="error">Differs from {differing.join(', ')}</Badge>
}

function Verdict({ partition, isConsistent, replicas }: ReplicaComparison & { partition: string }): ReactNode {
  if (!isConsistent) {
    return (
      <Notice tone="error" title="Replicas at the same log position hold different state">
        Read each to find the wrong one, then remove it on the page of <PartitionLink partition={partition} /> to have
        it built again.
      </Notice>
    )
  }
  if (replicas.length === 1) return <Notice title="There is only one replica, so nothing to compare it with" />
  if (replicas.length > 0 && replicas.every((replica) => peersOf(replica, replicas).length === replicas.length - 1)) {
    return <Notice tone="ok" title={`All ${replicas.length} replicas hold the same state`} />
  }
  return (
    <Notice tone="warning" title="No difference was found, but not every replica could be compared">
      A replica that is down, or was at another log position, cannot be checked against the others.
    </Notice>
  )
}
