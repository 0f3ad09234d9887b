'use client'
import type { ReactNode } from 'react'
import { ActionButton, LinkButton } from '@/components/ui/button'
import { openFaultDialog } from '@/features/faults/fault-dialog'
import { ReviveNodeButton } from '@/features/nodes/node-actions'
import { QuorumLossActions } from '@/features/partition/quorum-loss'
import { RollBackButton } from '@/features/upgrade/upgrade-controls'
import { findPartition } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { isManagers, placeOf, policyOf, type Problem } from './health-tree'

function see(what: string, href: string): ReactNode {
  return (
    <LinkButton size="sm" href={href}>
      See {what}
    </LinkButton>
  )
}

/** For a report that an operator or a watchdog made. */
function ClearButton({ entity: { kind, id }, report: { source, property } }: Problem): ReactNode {
  const report = useCommand(trpc.reportHealth.mutationOptions())
  return (
    <ActionButton
      size="sm"
      title={`Reported by ${source}`}
      isBusy={report.isPending}
      onClick={() => report.run({ kind, id, source, property, state: 'ok' })}
    >
      Mark as ok
    </ActionButton>
  )
}

/** What an operator can do about a report, judged by what it is about and by the cluster as it is now. */
export function Remedies({ problem: { entity, report } }: { problem: Problem }): ReactNode {
  const status = useCluster()
  const place = placeOf(entity)
  const partition = findPartition(status, place.partition)?.partition
  const app = status.apps.find(({ name }) => name === place.app)
  const involved = place.node === undefined ? (partition?.replicas.map(({ node }) => node) ?? []) : [place.node]
  const down = status.nodes.filter(({ name, status: state }) => state === 'down' && involved.includes(name))
  const policy = policyOf(report)

  if (report.source !== 'app' && !report.source.startsWith('System.'))
    return <ClearButton entity={entity} report={report} />
  if (partition?.status === 'quorumLoss') return <QuorumLossActions partition={partition} />
  if (policy !== undefined) return see('the policy', routes.policies({ app: place.app, policy }))
  if (report.source === 'System.DeadLetters') return see('dead letters', routes.deadLetters({ app: place.app }))
  if (report.source === 'System.Advice') {
    const where = { partition: place.partition }
    return /deadlocks|transactions/.test(report.property)
      ? see('locks', routes.locks(where))
      : see('state', routes.state(where))
  }
  if (down.length > 0) return down.map(({ name }) => <ReviveNodeButton key={name} node={name} isNamed />)
  if (!app) return see('events', routes.events({ node: place.node }))
  if (isManagers(report, 'Placement') || isManagers(report, 'Replicas')) {
    return (
      <>
        {see('nodes', routes.nodes())}
        {see('the service', routes.app({ name: app.name, service: place.service }))}
      </>
    )
  }
  return (
    <>
      {see('logs', routes.app({ name: app.name, tab: 'logs', level: 'warn' }))}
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
