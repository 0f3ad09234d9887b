'use client'
import type { HealthEntity } from '@ripstop/core'
import { ChevronDown, ChevronRight, CornerDownRight, HeartPulse } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { LinkedText, Message } from '@/components/message'
import { RecentEvents } from '@/components/recent-events'
import { HealthBadge } from '@/components/status'
import { ActionButton, Button, LinkButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { Checkbox } from '@/components/ui/form'
import { Card, Page } from '@/components/ui/layout'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { humanize, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { findEntities, pageOf, placeOf, problemsOf } from './health-tree'
import { ProblemList } from './problems'
import { ReportDialog } from './report-dialog'
import { useHealth } from './use-health'

export function HealthPage(): ReactNode {
  const [{ entity, all }, setQuery] = useUrlState()
  const health = useHealth(all !== undefined)
  return (
    <Page
      title="Health"
      badges={<HealthBadge state={useCluster().health} />}
      description="Reports roll up from replicas to the cluster. Each cause is listed with what you can do about it."
    >
      <Loaded query={health}>
        {(root) => (
          <>
            <Causes root={root} id={entity} />
            <Card
              title="Health tree"
              isFlush
              actions={
                <Checkbox checked={all !== undefined} onChange={(isOn) => setQuery({ all: isOn ? 1 : undefined })}>
                  Show healthy partitions and replicas
                </Checkbox>
              }
            >
              <Tree root={root} selected={entity} />
            </Card>
          </>
        )}
      </Loaded>
      <RecentEvents title="Recent changes" filter={{ types: ['health', 'nodeDown', 'nodeUp'] }} />
    </Page>
  )
}

function Causes({ root, id }: { root: HealthEntity; id: string | undefined }): ReactNode {
  const entities = id === undefined ? [root] : findEntities(root, id)
  const problems = problemsOf(entities)
  const reasons = entities.find((entity) => entity.state !== 'ok')?.reasons ?? []
  const everything = id !== undefined && (
    <LinkButton size="sm" href={routes.health()}>
      Show the whole cluster
    </LinkButton>
  )
  if (problems.length === 0 && reasons.length === 0) {
    return (
      <Card>
        <Empty
          icon={<HeartPulse />}
          title={id === undefined ? 'Everything is healthy' : `Nothing is wrong with ${id} now`}
          action={everything}
        />
      </Card>
    )
  }
  return (
    <Card title={`${plural(problems.length, 'problem')} in ${id ?? 'the cluster'}`} isFlush actions={everything}>
      {reasons.length > 1 && (
        <ol aria-label="Chain of reasons" className="border-b bg-canvas px-4 py-2.5 text-xs">
          {reasons.map((reason, depth) => (
            <li
              key={depth}
              className="flex gap-1.5 py-0.5 text-muted wrap-anywhere last:font-medium last:text-ink"
              style={{ paddingLeft: Math.max(0, depth - 1) * 14 }}
            >
              {depth > 0 && <CornerDownRight className="mt-px size-3" />}
              <span>
                <Message text={reason} />
              </span>
            </li>
          ))}
        </ol>
      )}
      <ProblemList problems={problems} initialCount={10} />
    </Card>
  )
}

interface TreeRow {
  key: string
  entity: HealthEntity
  depth: number
  isOpen: boolean
}

function Tree({ root, selected }: { root: HealthEntity; selected: string | undefined }): ReactNode {
  const [chosen, setChosen] = useState<Record<string, boolean>>({})
  function rowsOf(entity: HealthEntity, depth: number): TreeRow[] {
    const key = `${entity.kind}:${entity.id}`
    const isOpen = chosen[key] ?? (depth < 2 || entity.state !== 'ok')
    return [
      { key, entity, depth, isOpen },
      ...(isOpen ? entity.children.flatMap((child) => rowsOf(child, depth + 1)) : []),
    ]
  }
  const columns: Column<TreeRow>[] = [
    {
      header: 'Entity',
      cell: ({ key, entity, depth, isOpen }) => (
        <div className="flex items-center gap-1" style={{ paddingLeft: depth * 16 }}>
          <Button
            variant="ghost"
            size="icon"
            className={entity.children.length === 0 ? 'invisible -ml-2' : '-ml-2'}
            aria-label={`Parts of ${entity.id}`}
            aria-expanded={isOpen}
            icon={isOpen ? <ChevronDown /> : <ChevronRight />}
            onClick={() => setChosen({ ...chosen, [key]: !isOpen })}
          />
          <TextLink href={pageOf(entity)}>{entity.id}</TextLink>
        </div>
      ),
    },
    { header: 'Kind', className: 'text-muted max-md:hidden', cell: ({ entity }) => humanize(entity.kind) },
    { header: 'Health', cell: ({ entity }) => <HealthBadge state={entity.state} entity={entity.id} /> },
    {
      header: 'Reports',
      className: 'w-full max-w-0 truncate text-muted max-md:hidden',
      cell: ({ entity }) => (
        <LinkedText
          text={entity.reports.map(({ property, description }) => description || property).join(' · ')}
          app={placeOf(entity).app}
        />
      ),
    },
    {
      header: 'Actions',
      isHeaderHidden: true,
      className: 'max-md:hidden',
      cell: ({ entity }) => (
        <ActionButton
          size="sm"
          variant="ghost"
          aria-label={`Report on ${entity.id}`}
          onClick={() => openDialog((onClose) => <ReportDialog entity={entity} onClose={onClose} />)}
        >
          Report…
        </ActionButton>
      ),
    },
  ]
  return (
    <Table
      label="Health tree"
      rows={rowsOf(root, 0)}
      columns={columns}
      rowKey={({ key }) => key}
      isSelected={({ entity }) => entity.id === selected}
    />
  )
}
