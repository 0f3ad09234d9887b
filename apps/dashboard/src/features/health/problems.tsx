'use client'
import type { HealthState } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { HEALTH_LABELS } from '@/components/status'
import { ToneIcon } from '@/components/ui/badge'
import { ActionButton, Button, LinkButton } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { ErrorNotice } from '@/components/ui/states'
import { Elapsed, RelativeTime } from '@/components/ui/time'
import { openFaultDialog } from '@/features/faults/fault-dialog'
import { ReviveNodeButton } from '@/features/nodes/node-actions'
import { QuorumLossActions } from '@/features/partition/quorum-loss'
import { RollBackButton } from '@/features/upgrade/upgrade-controls'
import { findPartition } from '@/lib/cluster'
import { formatCount } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'
import { findEntities, pageOf, placeOf, problemsOf, type Problem } from './health-tree'
import { useHealth } from './use-health'

const MORE_PROBLEMS = 25

/** The causes of an entity's ill health, for its own page. It asks the server nothing while the entity is healthy. */
export function Problems({ entity, state }: { entity: string; state: HealthState }): ReactNode {
  return state !== 'ok' && <ProblemsOf entity={entity} />
}

function ProblemsOf({ entity }: { entity: string }): ReactNode {
  const { data, error } = useHealth()
  const problems = data ? problemsOf(findEntities(data, entity)) : []
  if (problems.length === 0) return <ErrorNotice error={error} />
  return (
    <Card isFlush>
      <ProblemList problems={problems} initialCount={3} />
    </Card>
  )
}

export function ProblemList({ problems, initialCount }: { problems: Problem[]; initialCount: number }): ReactNode {
  const [count, setCount] = useState(initialCount)
  return (
    <ul aria-label="Problems" className="divide-y">
      {problems.slice(0, count).map((problem) => (
        <ProblemRow
          key={[problem.entity.kind, problem.entity.id, problem.report.source, problem.report.property].join()}
          problem={problem}
        />
      ))}
      {problems.length > count && (
        <li className="px-2 py-1.5">
          <Button size="sm" variant="ghost" onClick={() => setCount(count + MORE_PROBLEMS)}>
            Show more ({formatCount(problems.length - count)} left)
          </Button>
        </li>
      )}
    </ul>
  )
}

function ProblemRow({ problem }: { problem: Problem }): ReactNode {
  const { entity, report } = problem
  return (
    <li className="flex flex-wrap items-center gap-x-4 gap-y-2 px-4 py-2.5">
      <div className="flex min-w-0 grow basis-72 gap-2.5">
        <ToneIcon tone={report.state} label={HEALTH_LABELS[report.state]} className="mt-0.5 size-4" />
        <div className="min-w-0 wrap-anywhere">
          <p className="line-clamp-6 font-medium whitespace-pre-wrap">{report.description || report.property}</p>
          <p className="text-xs text-muted">
            <TextLink href={pageOf(entity)}>{entity.id}</TextLink> · {report.source}: {report.property} · for{' '}
            <Elapsed since={report.since} />
            {report.expiresAt !== undefined && (
              <>
                {' '}
                · expires <RelativeTime at={report.expiresAt} />
              </>
            )}
          </p>
        </div>
      </div>
      <div className="flex flex-wrap gap-2">
        <Remedies problem={problem} />
      </div>
    </li>
  )
}

/** What an operator can do about a report, judged by what it is about and by the cluster as it is now. */
function Remedies({ problem: { entity, report } }: { problem: Problem }): ReactNode {
  const status = useCluster()
  const place = placeOf(entity)
  const partition = findPartition(status, place.partition)?.partition
  const app = status.apps.find(({ name }) => name === place.app)
  const involved = place.node === undefined ? (partition?.replicas.map(({ node }) => node) ?? []) : [place.node]
  const down = status.nodes.filter(({ name, status: state }) => state === 'down' && involved.includes(name))

  if (partition?.status === 'quorumLoss') return <QuorumLossActions partition={partition} />
  if (/dead.?letter/i.test(report.property))
    return (
      <LinkButton size="sm" href={routes.deadLetters({ app: place.app })}>
        See dead letters
      </LinkButton>
    )
  if (/breaker|policy/i.test(report.property))
    return (
      <LinkButton size="sm" href={routes.policies({ app: place.app })}>
        See policies
      </LinkButton>
    )
  if (down.length > 0) return down.map(({ name }) => <ReviveNodeButton key={name} node={name} isNamed />)
  if (!app)
    return (
      <LinkButton size="sm" href={routes.events({ node: place.node })}>
        See events
      </LinkButton>
    )
  return (
    <>
      <LinkButton size="sm" variant="ghost" href={routes.app({ name: app.name, tab: 'logs' })}>
        See logs
      </LinkButton>
      {entity.kind === 'replica' && (
        <ActionButton
          size="sm"
          onClick={() => openFaultDialog('restart-replica', { partition: place.partition, node: place.node })}
        >
          Restart replica…
        </ActionButton>
      )}
      <RollBackButton app={app} />
    </>
  )
}
