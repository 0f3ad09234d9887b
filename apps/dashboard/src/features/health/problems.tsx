'use client'
import type { HealthState } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { LinkedText, Message } from '@/components/message'
import { HEALTH_LABELS } from '@/components/status'
import { ToneIcon } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { ErrorNotice } from '@/components/ui/states'
import { Elapsed, RelativeTime } from '@/components/ui/time'
import { formatCount } from '@/lib/format'
import { findEntities, groupAlike, pageOf, placeOf, problemsOf, type Problem } from './health-tree'
import { Remedies } from './remedies'
import { useHealth } from './use-health'

const MORE_PROBLEMS = 25

interface ProblemsProps {
  entity: string
  initialCount?: number
}

/** The causes of an entity's ill health, for its own page. It asks the server nothing while the entity is healthy. */
export function Problems({ state, ...props }: ProblemsProps & { state: HealthState }): ReactNode {
  return state !== 'ok' && <ProblemsOf {...props} />
}

function ProblemsOf({ entity, initialCount = 3 }: ProblemsProps): ReactNode {
  const { data, error } = useHealth()
  const problems = data ? problemsOf(findEntities(data, entity)) : []
  if (problems.length === 0) return <ErrorNotice error={error} />
  return (
    <Card isFlush>
      <ProblemList problems={problems} initialCount={initialCount} />
    </Card>
  )
}

export function ProblemList({ problems, initialCount }: { problems: Problem[]; initialCount: number }): ReactNode {
  return (
    <ul aria-label="Problems" className="divide-y">
      <FirstFew items={[...groupAlike(problems)]} initialCount={initialCount}>
        {([key, group]) => <Group key={key} problems={group} />}
      </FirstFew>
    </ul>
  )
}

function FirstFew<Item>({
  items,
  initialCount,
  children,
}: {
  items: Item[]
  initialCount: number
  children: (item: Item) => ReactNode
}): ReactNode {
  const [count, setCount] = useState(initialCount)
  return (
    <>
      {items.slice(0, count).map(children)}
      {items.length > count && (
        <li className="px-2 py-1">
          <Button size="sm" variant="ghost" onClick={() => setCount(count + MORE_PROBLEMS)}>
            Show more ({formatCount(items.length - count)} left)
          </Button>
        </li>
      )}
    </>
  )
}

function Group({ problems: [first, ...others] }: { problems: [Problem, ...Problem[]] }): ReactNode {
  const [isOpen, setOpen] = useState(false)
  return (
    <li>
      <ProblemRow problem={first}>
        {others.length > 0 && (
          <>
            {' · '}
            <button
              type="button"
              aria-expanded={isOpen}
              className="font-medium text-accent underline"
              onClick={() => setOpen(!isOpen)}
            >
              {formatCount(others.length)} more like it
            </button>
          </>
        )}
      </ProblemRow>
      {isOpen && others.length > 0 && (
        <ul className="divide-y border-t bg-canvas pl-6">
          <FirstFew items={others} initialCount={MORE_PROBLEMS}>
            {(problem) => (
              <li key={`${problem.entity.id} ${problem.report.property}`}>
                <ProblemRow problem={problem} />
              </li>
            )}
          </FirstFew>
        </ul>
      )}
    </li>
  )
}

function ProblemRow({ problem, children }: { problem: Problem; children?: ReactNode }): ReactNode {
  const { entity, report } = problem
  const Text = report.source.startsWith('System.') ? Message : LinkedText
  return (
    <div className="flex flex-wrap items-center gap-x-4 gap-y-2 px-4 py-2.5">
      <div className="flex min-w-0 grow basis-72 gap-2.5">
        <ToneIcon tone={report.state} label={HEALTH_LABELS[report.state]} className="size-4" />
        <div className="min-w-0 wrap-anywhere">
          <p className="text-xs text-muted">
            <TextLink href={pageOf(entity)}>{entity.id}</TextLink> · {report.property} · for{' '}
            <Elapsed since={report.since} />
            {report.expiresAt !== undefined && (
              <>
                {' · '}expires <RelativeTime at={report.expiresAt} />
              </>
            )}
            {children}
          </p>
          <p className="line-clamp-6 font-medium whitespace-pre-wrap">
            <Text text={report.description || report.property} app={placeOf(entity).app} />
          </p>
        </div>
      </div>
      <div className="flex flex-wrap gap-2 pl-6.5 empty:hidden">
        <Remedies problem={problem} />
      </div>
    </div>
  )
}
