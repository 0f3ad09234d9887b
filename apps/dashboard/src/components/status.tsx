import type {
  HealthState,
  NodeStatus,
  PartitionStatus,
  ReplicaState,
  ReplicaStatus,
  Role,
  Upgrade,
  Wait,
} from '@ripstop/core'
import { Circle, CircleDashed, Crown, Hourglass, Square } from 'lucide-react'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { humanize } from '@/lib/format'
import { routes } from '@/lib/routes'
import { Message } from './message'
import { Badge, ToneIcon, type Tone } from './ui/badge'

import { Elapsed } from './ui/time'

export const HEALTH_LABELS: Record<HealthState, string> = { ok: 'Healthy', warning: 'Warning', error: 'Error' }

/** Given its `entity`, a badge that is not ok leads to the cause. */
export function HealthBadge({ state, entity }: { state: HealthState; entity?: string }): ReactNode {
  const badge = <Badge tone={state}>{HEALTH_LABELS[state]}</Badge>
  if (state === 'ok' || entity === undefined) return badge
  return (
    <Link
      prefetch={false}
      href={routes.health({ entity })}
      title="See why"
      className="inline-flex rounded align-middle hover:brightness-95 [&>span]:underline"
    >
      {badge}
    </Link>
  )
}

/** A replica that is down reports nothing, which is not the same as being healthy. */
export function ReplicaHealth({ partition, replica }: { partition: string; replica: ReplicaStatus }): ReactNode {
  if (replica.state === 'down' && replica.health === 'ok') return '–'
  return <HealthBadge state={replica.health} entity={`${partition}@${replica.node}`} />
}

/** For tight places: nothing while healthy, else an icon that leads to the cause. */
export function HealthMark({ state, entity }: { state: HealthState; entity: string }): ReactNode {
  if (state === 'ok') return null
  const label = `${HEALTH_LABELS[state]} in ${entity}. See why`
  return (
    <Link
      prefetch={false}
      href={routes.health({ entity })}
      aria-label={label}
      title={label}
      className="-m-1 shrink-0 rounded p-1"
    >
      <ToneIcon tone={state} />
    </Link>
  )
}

/** Only the instances of a stateless service keep the role `none`. */
export function roleLabel(role: Role, isStateless?: boolean): string {
  return role === 'none' ? (isStateless ? 'Instance' : 'No role') : humanize(role)
}

const ROLE_ICONS: Record<Role, ReactNode> = {
  primary: <Crown />,
  activeSecondary: <Circle />,
  idleSecondary: <CircleDashed />,
  none: <Square />,
}

export function RoleBadge({ role, isStateless }: { role: Role; isStateless?: boolean }): ReactNode {
  return (
    <Badge tone={role === 'primary' ? 'accent' : 'neutral'} icon={ROLE_ICONS[role]}>
      {roleLabel(role, isStateless)}
    </Badge>
  )
}

const TONES: Record<
  ReplicaState | PartitionStatus['status'] | Upgrade['state'] | NodeStatus['status' | 'activation'],
  Tone
> = {
  ready: 'ok',
  up: 'ok',
  active: 'ok',
  completed: 'ok',
  inBuild: 'busy',
  opening: 'busy',
  closing: 'busy',
  reconfiguring: 'busy',
  rollingForward: 'busy',
  draining: 'busy',
  removing: 'busy',
  drained: 'warning',
  paused: 'warning',
  rollingBack: 'warning',
  rolledBack: 'warning',
  down: 'error',
  quorumLoss: 'error',
}

/** The state of a node, partition, replica or upgrade. */
export function StateBadge({ state }: { state: keyof typeof TONES }): ReactNode {
  return <Badge tone={TONES[state]}>{humanize(state)}</Badge>
}

export function NodeBadge({ node }: { node: NodeStatus }): ReactNode {
  return <StateBadge state={node.status === 'down' || node.activation === 'active' ? node.status : node.activation} />
}

/** What something waits for, for how long, and the way out. */
export function Waiting({ wait }: { wait: Wait }): ReactNode {
  return (
    <span className="inline-flex gap-1.5 whitespace-normal">
      <Hourglass className="mt-0.75 text-muted" />
      <span className="wrap-anywhere">
        Waiting <Elapsed since={wait.since} /> for <Message text={wait.for} />
        {wait.wayOut && (
          <span className="block text-xs text-muted">
            <Message text={wait.wayOut} />
          </span>
        )}
      </span>
    </span>
  )
}
