'use client'
import type { StoredEvent } from '@ripstop/control/types'
import type { ReactNode } from 'react'
import { humanize, SECOND_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { AppLink, NodeLink, PartitionLink } from './links'
import { LinkedText } from './message'
import { LinkButton } from './ui/button'
import { Dialog } from './ui/dialog'
import { openDialog } from './ui/dialog-host'
import { CodeBlock, Facts, Toolbar } from './ui/layout'
import { Timestamp } from './ui/time'

const AROUND_MS = 10 * SECOND_MS

/** The page on which an operator can act on such an event. */
function nextStepOf(event: StoredEvent): [what: string, href: string] | undefined {
  const { app, partition, node } = event
  if (event.type === 'health') return ['its health now', routes.health({ entity: event.entity })]
  if (event.type === 'breaker') return ['the policy', routes.policies({ app, policy: event.policy })]
  if (event.type === 'upgrade' && app) return ['the upgrade', routes.upgrade({ app, id: event.upgrade })]
  if (event.type === 'deadlock') return ['locks', routes.locks({ partition })]
  if (event.type === 'deadLetter') return ['dead letters', routes.deadLetters({ app })]
  if (event.type === 'fault') return ['faults', routes.faults()]
  if (event.type === 'chaos') return ['Chaos', routes.chaos()]
  if (partition) return ['the partition', routes.partition({ id: partition })]
  return node ? ['the node', routes.nodes({ node })] : undefined
}

export function openEventDialog(event: StoredEvent): void {
  openDialog((onClose) => <EventDialog event={event} onClose={onClose} />)
}

function EventDialog({ event, onClose }: { event: StoredEvent; onClose: () => void }): ReactNode {
  const { at, app, partition, node } = event
  const [what, href] = nextStepOf(event) ?? []
  return (
    <Dialog
      title={humanize(event.type)}
      description={<LinkedText text={event.message} app={app} />}
      isWide
      onClose={onClose}
    >
      <Facts
        items={{
          Time: <Timestamp at={at} />,
          App: app && <AppLink app={app} />,
          Partition: partition && <PartitionLink partition={partition} />,
          Node: node && <NodeLink node={node} />,
        }}
      />
      <Toolbar>
        {href && (
          <LinkButton variant="primary" href={href}>
            See {what}
          </LinkButton>
        )}
        <LinkButton
          href={routes.timeline({ app, partition, from: Math.round(at - AROUND_MS), to: Math.round(at + AROUND_MS) })}
        >
          See this moment on the timeline
        </LinkButton>
      </Toolbar>
      <CodeBlock>{JSON.stringify(event, null, 2)}</CodeBlock>
    </Dialog>
  )
}
