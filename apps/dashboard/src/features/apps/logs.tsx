'use client'
import type { StoredLog } from '@ripstop/control/types'
import type { ReactNode } from 'react'
import { NodeLink, PartitionLink } from '@/components/links'
import { NodeSelect } from '@/components/pickers'
import { Badge } from '@/components/ui/badge'
import { Dialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { FeedTable } from '@/components/ui/feed-table'
import { SearchInput, Select } from '@/components/ui/form'
import { Card, Code, CodeBlock, Facts } from '@/components/ui/layout'
import { Empty, Loaded } from '@/components/ui/states'
import type { Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { formatPreciseTime, plural } from '@/lib/format'
import { useDebounced } from '@/lib/use-debounced'
import { useUrlState } from '@/lib/use-url-state'
import { LOG_LEVELS, useLogs } from '@/live/history'

const LEVEL_TONES = { debug: 'neutral', info: 'neutral', warn: 'warning', error: 'error' } as const

function showLine({ at, message, data, partition, node }: StoredLog): void {
  openDialog((onClose) => (
    <Dialog title={`Logged at ${formatPreciseTime(at)}`} isWide onClose={onClose}>
      <Facts
        items={{
          Partition: partition && <PartitionLink partition={partition} />,
          Node: node && <NodeLink node={node} />,
        }}
      />
      <CodeBlock>{message}</CodeBlock>
      {data && <CodeBlock>{data}</CodeBlock>}
    </Dialog>
  ))
}

const COLUMNS: Column<StoredLog>[] = [
  { header: 'Time', className: 'text-muted max-sm:hidden', cell: (line) => <Timestamp at={line.at} /> },
  { header: 'Level', cell: ({ level }) => <Badge tone={LEVEL_TONES[level]}>{level}</Badge> },
  {
    header: 'Message',
    className: 'w-full max-w-0 min-w-52',
    cell: (line) => (
      <button
        type="button"
        onClick={() => showLine(line)}
        className="block min-h-6 max-w-full text-left font-mono text-xs hover:text-accent max-md:line-clamp-3 max-md:whitespace-normal max-md:wrap-anywhere md:truncate"
      >
        {line.message} <span className="text-muted">{line.data}</span>
      </button>
    ),
  },
  {
    header: 'Partition',
    className: 'max-md:hidden',
    cell: ({ partition }) => partition && <PartitionLink partition={partition} />,
  },
  { header: 'Node', className: 'max-md:hidden', cell: ({ node }) => node && <NodeLink node={node} /> },
]

export function Logs({ app }: { app: string }): ReactNode {
  const [query, setQuery] = useUrlState()
  const level = LOG_LEVELS.find((candidate) => candidate === query.level)
  const logs = useLogs({ app, level, node: query.node, search: useDebounced(query.text?.trim()) })
  return (
    <Card
      title="Live logs"
      description={
        logs.dropped > 0
          ? `${plural(logs.dropped, 'line')} of the cluster’s logs came too fast to keep.`
          : 'Newest first. The list holds still while you scroll it.'
      }
      isFlush
      actions={
        <>
          <SearchInput label="Search logs" value={query.text} onChange={(text) => setQuery({ text })} />
          <Select
            aria-label="Level"
            placeholder="Any level"
            value={level}
            options={LOG_LEVELS.slice(1).map((value) => ({
              value,
              label: value === 'error' ? value : `${value} and above`,
            }))}
            onChange={(value) => setQuery({ level: value })}
          />
          <NodeSelect placeholder="All nodes" value={query.node} onChange={(node) => setQuery({ node })} />
        </>
      }
    >
      <Loaded query={logs}>
        {(lines) => (
          <FeedTable
            label="Log lines"
            items={lines}
            columns={COLUMNS}
            onRowClick={showLine}
            maxHeight="60vh"
            empty={
              <Empty title="No log lines match">
                What the app writes with <Code>ctx.log</Code> appears here.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Card>
  )
}
