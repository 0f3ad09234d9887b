'use client'
import type { StoredLog } from '@ripstop/control/types'
import type { AppStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { NodeLink, PartitionLink, TextLink } from '@/components/links'
import { LinkedText } from '@/components/message'
import { NodeSelect } from '@/components/pickers'
import { Badge } from '@/components/ui/badge'
import { Dialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { FeedTable } from '@/components/ui/feed-table'
import { SearchInput, Select } from '@/components/ui/form'
import { Card, Code, CodeBlock, Facts } from '@/components/ui/layout'
import { RowButton } from '@/components/ui/row-button'
import { Empty, Loaded } from '@/components/ui/states'
import type { Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { formatPreciseTime, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useDebounced } from '@/lib/use-debounced'
import { useUrlState } from '@/lib/use-url-state'
import { LOG_LEVELS, useLogs } from '@/live/history'

const LEVEL_TONES = { debug: 'neutral', info: 'neutral', warn: 'warning', error: 'error' } as const

function LevelBadge({ level }: Pick<StoredLog, 'level'>): ReactNode {
  return <Badge tone={LEVEL_TONES[level]}>{level}</Badge>
}

/** The stack that comes with a throw, on lines of its own. Any other data stays as it was written. */
function readableData(data: string): string {
  try {
    const { stack, ...rest } = JSON.parse(data) as { stack?: unknown }
    return typeof stack === 'string' && Object.keys(rest).length === 0 ? stack : data
  } catch {
    // Long data is cut short, and is then no longer JSON.
    return data
  }
}

function showLine({ at, message, data, app, partition, node }: StoredLog): void {
  openDialog((onClose) => (
    <Dialog title={`Logged at ${formatPreciseTime(at)}`} isWide onClose={onClose}>
      <Facts
        items={{
          Partition: partition && <PartitionLink partition={partition} />,
          Node: node && <NodeLink node={node} />,
        }}
      />
      <CodeBlock>
        <LinkedText text={message} app={app} />
      </CodeBlock>
      {data && (
        <CodeBlock>
          <LinkedText text={readableData(data)} app={app} />
        </CodeBlock>
      )}
    </Dialog>
  ))
}

const COLUMNS: Column<StoredLog>[] = [
  {
    header: 'Time',
    className: 'text-muted',
    cell: (line) => (
      <RowButton onClick={() => showLine(line)}>
        <Timestamp at={line.at} />
      </RowButton>
    ),
  },
  { header: 'Level', className: 'max-sm:hidden', cell: ({ level }) => <LevelBadge level={level} /> },
  {
    header: 'Message',
    className: 'w-full max-w-0 min-w-52',
    cell: ({ level, message, data, app }) => (
      <div className="font-mono text-xs max-md:line-clamp-3 max-md:whitespace-normal max-md:wrap-anywhere md:truncate">
        <span className="font-sans sm:hidden">
          <LevelBadge level={level} />{' '}
        </span>
        <LinkedText text={message} app={app} />{' '}
        <span className="text-muted">{data && <LinkedText text={data} app={app} />}</span>
      </div>
    ),
  },
  {
    header: 'Partition',
    className: 'max-md:hidden',
    cell: ({ partition }) => partition && <PartitionLink partition={partition} />,
  },
  { header: 'Node', className: 'max-md:hidden', cell: ({ node }) => node && <NodeLink node={node} /> },
]

export function Logs({ app: { name: app, services } }: { app: AppStatus }): ReactNode {
  const [query, setQuery] = useUrlState()
  const level = LOG_LEVELS.find((candidate) => candidate === query.level)
  const logs = useLogs({
    app,
    service: query.service && `${app}/${query.service}`,
    level,
    node: query.node,
    search: useDebounced(query.text?.trim()),
  })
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
            aria-label="Service"
            placeholder="All services"
            value={query.service}
            options={services.map(({ name }) => name)}
            onChange={(service) => setQuery({ service })}
          />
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
                What the app writes with <Code>ctx.log</Code> appears here, and why its calls and sends fail. Only the
                latest lines are kept, and a restart clears them. For what came before, see its{' '}
                <TextLink href={routes.events({ app, severity: 'warning' })}>events</TextLink> and{' '}
                <TextLink href={routes.deadLetters({ app })}>dead letters</TextLink>.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Card>
  )
}
