'use client'
import type { ActorTypeView } from '@ripstop/core'
import { Moon, Sunrise } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { NodeLink, PartitionLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'
import { Segmented } from '@/components/ui/form'
import { Card } from '@/components/ui/layout'
import { PauseButton } from '@/components/ui/pause-button'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { ShareBar } from '@/components/ui/track'
import { compareNames } from '@/lib/cluster'
import { formatCount, formatTime, plural } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { actorKey, ActorName, type ActorType } from './actor-name'

const TABLE_HEIGHT = 330
/** Under load every row is new at each look, and no one reads further. */
const FEED_ROWS = 15

type Load = ActorTypeView['partitions'][number]
type Feed = ActorTypeView['feed']

function byNode(partitions: Load[]): Load[] {
  const nodes = new Map<string, Load>()
  for (const load of partitions) {
    const { active = 0, queued = 0 } = nodes.get(load.node) ?? {}
    nodes.set(load.node, { ...load, active: active + load.active, queued: queued + load.queued })
  }
  return [...nodes.values()].sort((a, b) => compareNames(a.node, b.node))
}

export function SpreadCard({ partitions, silentCount }: { partitions: Load[]; silentCount: number }): ReactNode {
  const [{ spread }, setQuery] = useUrlState()
  const isByNode = spread === 'nodes'
  const rows = isByNode ? byNode(partitions) : partitions
  const max = rows.reduce((most, { active }) => Math.max(most, active), 0)
  const partitionColumn: Column<Load> = {
    header: 'No.',
    cell: ({ partition }) => <PartitionLink partition={partition}>/{partition.split('/').at(-1)}</PartitionLink>,
  }
  const columns: Column<Load>[] = [
    ...(isByNode ? [] : [partitionColumn]),
    { header: 'Node', cell: ({ node }) => <NodeLink node={node} /> },
    {
      header: 'Active',
      className: 'w-full',
      sortBy: ({ active }) => active,
      cell: ({ active }) => (
        <div className="grid grid-cols-[1fr_minmax(2rem,auto)] items-center gap-2 text-right">
          <ShareBar value={active} max={max} />
          {formatCount(active)}
        </div>
      ),
    },
    { header: 'Queued', align: 'right', sortBy: ({ queued }) => queued, cell: ({ queued }) => formatCount(queued) },
  ]
  return (
    <Card
      isFlush
      title="Spread"
      description={silentCount > 0 && `${plural(silentCount, 'partition')} did not answer.`}
      actions={
        <Segmented
          label="Spread over"
          value={isByNode ? 'nodes' : 'partitions'}
          options={[
            { value: 'partitions', label: 'Partitions' },
            { value: 'nodes', label: 'Nodes' },
          ]}
          onChange={(value) => setQuery({ spread: value })}
        />
      }
    >
      <Table
        label="Spread"
        rows={rows}
        columns={columns}
        rowKey={({ partition }) => partition}
        maxHeight={TABLE_HEIGHT}
        empty={<Empty title="No partition has a primary" />}
      />
    </Card>
  )
}

export function BusiestCard({ of, busiest }: { of: ActorType } & Pick<ActorTypeView, 'busiest'>): ReactNode {
  const columns: Column<ActorTypeView['busiest'][number]>[] = [
    { header: 'Id', className: 'w-full max-w-0', cell: (actor) => <ActorName of={of} actor={actor} /> },
    { header: 'Recent turns', align: 'right', cell: ({ turns }) => formatCount(turns) },
    { header: 'Queued', align: 'right', cell: ({ queued }) => formatCount(queued) },
  ]
  return (
    <Card isFlush title="Busiest actors">
      <Table
        label="Busiest actors"
        rows={busiest}
        columns={columns}
        rowKey={actorKey}
        maxHeight={TABLE_HEIGHT}
        empty={<Empty title="No turns in the last few seconds" />}
      />
    </Card>
  )
}

export function FeedCard({ of, feed }: { of: ActorType; feed: Feed }): ReactNode {
  const [paused, setPaused] = useState<Feed>()
  const rows = (paused ?? feed).slice(0, FEED_ROWS).map((change, index) => ({ ...change, index }))
  const columns: Column<(typeof rows)[number]>[] = [
    { header: 'Time', className: 'text-muted', cell: ({ at }) => formatTime(at) },
    { header: 'Id', className: 'w-full max-w-0', cell: (actor) => <ActorName of={of} actor={actor} /> },
    {
      header: 'Change',
      cell: ({ change, node }) => (
        <Badge
          tone={change === 'activated' ? 'ok' : 'neutral'}
          icon={change === 'activated' ? <Sunrise /> : <Moon />}
          title={`On ${node}`}
        >
          {change}
        </Badge>
      ),
    },
  ]
  return (
    <Card
      isFlush
      title={
        <>
          Activations <span className="text-xs font-normal text-muted">a sample</span>
        </>
      }
      actions={
        <PauseButton
          size="sm"
          isPaused={paused !== undefined}
          onChange={(isPaused) => setPaused(isPaused ? feed : undefined)}
        />
      }
    >
      <Table
        label="Activations"
        rows={rows}
        columns={columns}
        rowKey={({ index }) => String(index)}
        maxHeight={TABLE_HEIGHT}
        empty={<Empty title="No activation yet" />}
      />
    </Card>
  )
}
