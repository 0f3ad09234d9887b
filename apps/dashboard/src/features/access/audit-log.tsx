'use client'
import type { AuditEntry } from '@ripstop/control/types'
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { ScrollText, X } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { LinkedText } from '@/components/message'
import { Badge, type Tone } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { Dialog } from '@/components/ui/dialog'
import { SearchInput } from '@/components/ui/form'
import { Card, Code, CodeBlock, Facts } from '@/components/ui/layout'
import { PAGE_SIZE, Pager } from '@/components/ui/pager'
import { RowButton } from '@/components/ui/row-button'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { formatDateTime } from '@/lib/format'
import { useStore } from '@/lib/store'
import { useDebounced } from '@/lib/use-debounced'
import { useUrlState } from '@/lib/use-url-state'
import { revealHidden } from '@/lib/value-text'
import { clusterNames } from '@/live/status'
import { trpc } from '@/live/trpc'

const OUTCOMES: Record<AuditEntry['outcome'], { tone: Tone; label: string }> = {
  ok: { tone: 'ok', label: 'Accepted' },
  failed: { tone: 'error', label: 'Failed' },
  denied: { tone: 'warning', label: 'Denied' },
  started: { tone: 'neutral', label: 'No outcome yet' },
}

function Outcome({ outcome }: Pick<AuditEntry, 'outcome'>): ReactNode {
  return <Badge tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].label}</Badge>
}

/** A name, or the description of an operation. */
function Target({ target }: Pick<AuditEntry, 'target'>): ReactNode {
  const { apps } = useStore(clusterNames)
  return <LinkedText text={revealHidden(target)} app={target.split(' ').findLast((word) => apps.includes(word))} />
}

export function AuditLog(): ReactNode {
  const [{ search, token, cursor }, setQuery] = useUrlState()
  const [opened, setOpened] = useState<AuditEntry>()
  const entries = useQuery(
    trpc.audit.queryOptions(
      { search: useDebounced(search?.trim() || undefined), tokenId: token, cursor, limit: PAGE_SIZE },
      { refetchInterval: 3_000, placeholderData: keepPreviousData },
    ),
  )
  const columns: Column<AuditEntry>[] = [
    { header: 'Time', className: 'text-muted max-sm:hidden', cell: ({ at }) => formatDateTime(at) },
    {
      header: 'Action',
      cell: (entry) => <RowButton onClick={() => setOpened(entry)}>{entry.action}</RowButton>,
    },
    {
      header: 'Target',
      className: 'max-w-56 truncate max-sm:max-w-28',
      cell: ({ target }) => <Target target={target} />,
    },
    {
      header: 'Who',
      className: 'max-w-48 truncate max-sm:hidden',
      cell: ({ tokenLabel, tokenId }) => revealHidden(tokenLabel) || tokenId,
    },
    { header: 'Outcome', cell: ({ outcome }) => <Outcome outcome={outcome} /> },
    {
      header: 'Detail',
      className: 'w-full max-w-0 text-muted max-lg:hidden',
      cell: ({ error, detail }) => <KeyText text={error ?? (detail === '{}' ? '' : detail)} />,
    },
  ]
  return (
    <Card
      isFlush
      title="Audit log"
      description="Every change and sign-in, newest first. It holds no secrets, code or arguments of calls."
      actions={
        <>
          {token && (
            <Button title="Show every token" onClick={() => setQuery({ token: undefined, cursor: undefined })}>
              Only token {token}
              <X />
            </Button>
          )}
          <SearchInput
            label="Search the log"
            value={search}
            onChange={(text) => setQuery({ search: text, cursor: undefined })}
          />
        </>
      }
    >
      <Loaded query={entries}>
        {({ items }) => (
          <Table
            label="Audit log"
            rows={items}
            columns={columns}
            rowKey={({ id }) => String(id)}
            onRowClick={setOpened}
            maxHeight="62vh"
            empty={
              <Empty
                icon={<ScrollText />}
                title={search || token ? 'No entry matches' : 'Nothing has been changed yet'}
              />
            }
          />
        )}
      </Loaded>
      <Pager nextCursor={entries.data?.nextCursor} />
      {opened && <EntryDialog entry={opened} onClose={() => setOpened(undefined)} />}
    </Card>
  )
}

function EntryDialog({ entry, onClose }: { entry: AuditEntry; onClose: () => void }): ReactNode {
  return (
    <Dialog title={entry.action} onClose={onClose}>
      <Facts
        items={{
          Time: formatDateTime(entry.at),
          Target: entry.target ? <Target target={entry.target} /> : undefined,
          Who: (
            <>
              {revealHidden(entry.tokenLabel)} <Code>{entry.tokenId}</Code>
            </>
          ),
          From: `${entry.address}, ${entry.via === 'signIn' ? 'signed in to the dashboard' : 'with the token'}`,
          Outcome: <Outcome outcome={entry.outcome} />,
          Error: entry.error,
        }}
      />
      {entry.detail && <CodeBlock>{revealHidden(entry.detail)}</CodeBlock>}
    </Dialog>
  )
}
