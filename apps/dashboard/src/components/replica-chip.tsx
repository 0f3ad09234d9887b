import type { ReplicaStatus } from '@ripstop/core'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { humanize } from '@/lib/format'
import { routes } from '@/lib/routes'
import { HEALTH_LABELS, roleLabel } from './status'

const CHIP =
  'relative inline-flex h-5.5 min-w-6.5 items-center justify-center rounded border px-1 text-2xs font-semibold whitespace-nowrap tabular-nums'

const LOOKS = {
  primary: 'border-accent bg-accent text-on-accent',
  secondary: 'border-line-strong bg-surface text-muted',
  instance: 'border-transparent bg-accent-soft text-accent',
  changing: 'striped border-dashed border-accent bg-surface text-accent',
  down: 'border-dashed border-error bg-error-soft text-error line-through',
  warning: 'border-warning bg-warning-soft text-warning',
  error: 'border-error bg-error-soft text-error',
}

const NEW_VERSION_DOT =
  'after:absolute after:-top-1 after:-right-1 after:size-2 after:rounded-full after:border after:border-surface after:bg-series-2'

function lookOf({ state, health, role }: ReplicaStatus, isStateless: boolean): keyof typeof LOOKS {
  if (state === 'down') return 'down'
  if (health !== 'ok') return health
  if (state !== 'ready' || role === 'idleSecondary') return 'changing'
  return role === 'primary' ? 'primary' : isStateless ? 'instance' : 'secondary'
}

interface ReplicaChipProps {
  partition: string
  replica: ReplicaStatus
  isStateless: boolean
  /** Marks a replica that an upgrade has already reached. */
  isNewVersion?: boolean
  /** Follows the role's letter. */
  suffix: string
}

/** One replica at a glance. It leads to its partition, which has the cause of any trouble and the actions. */
export function ReplicaChip({ partition, replica, isStateless, isNewVersion, suffix }: ReplicaChipProps): ReactNode {
  const look = lookOf(replica, isStateless)
  const letter = replica.role === 'primary' ? 'P' : isStateless ? 'I' : 'S'
  const facts = [
    roleLabel(replica.role, isStateless),
    humanize(replica.state),
    HEALTH_LABELS[replica.health],
    replica.version,
  ]
  const label = `${partition} on ${replica.node}: ${facts.join(', ')}`
  return (
    <Link
      prefetch={false}
      href={routes.partition({ id: partition })}
      aria-label={label}
      title={label}
      data-partition={partition}
      // Its primary leads to the same page.
      tabIndex={look === 'secondary' ? -1 : undefined}
      className={cn(CHIP, LOOKS[look], isNewVersion && NEW_VERSION_DOT, 'ring-ink data-related:ring-2')}
    >
      {letter + suffix}
      {(look === 'warning' || look === 'error') && '!'}
    </Link>
  )
}

const LEGEND = [
  ['P', LOOKS.primary, 'Primary'],
  ['S', LOOKS.secondary, 'Secondary'],
  ['I', LOOKS.instance, 'Instance'],
  ['S', LOOKS.changing, 'Changing'],
  ['S!', LOOKS.error, 'Unhealthy'],
  ['S', LOOKS.down, 'Down'],
] as const

export function ReplicaLegend({ hasNewVersion }: { hasNewVersion: boolean }): ReactNode {
  const entries = hasNewVersion ? [...LEGEND, ['S', `${LOOKS.secondary} ${NEW_VERSION_DOT}`, 'New version']] : LEGEND
  return (
    <ul aria-label="Legend" className="flex flex-wrap gap-x-3 gap-y-1 text-xs text-muted">
      {entries.map(([letter, look, meaning]) => (
        <li key={meaning} className="flex items-center gap-1.5">
          <span className={cn(CHIP, look, 'h-4.5 min-w-4.5 px-0.5')}>{letter}</span>
          {meaning}
        </li>
      ))}
    </ul>
  )
}
