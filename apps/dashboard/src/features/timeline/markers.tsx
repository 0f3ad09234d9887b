import type { StoredEvent } from '@ripstop/control/types'
import { CircleArrowUp, Dices, Power, Server, ServerOff, Zap, ZapOff } from 'lucide-react'
import type { ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { groupNearby } from './lanes'
import type { Selection } from './selection'
import type { Scale } from './view'

const MARKER_WIDTH = 34

export type MarkerGroup = [StoredEvent, ...StoredEvent[]]

/** One group for each slot of the axis that has any, so that a busy period stays many markers rather than one. */
export function groupMarkers(markers: readonly StoredEvent[], scale: Scale): MarkerGroup[] {
  let slotStart = -Infinity
  const inView = markers.filter(({ at }) => at >= scale.from && at <= scale.to)
  return groupNearby(
    inView,
    ({ at }) => {
      const x = scale.x(at)
      if (x >= slotStart + MARKER_WIDTH) slotStart = x
      return [x, slotStart]
    },
    MARKER_WIDTH,
  )
}

function lookOf(event: StoredEvent): { icon: ReactNode; look: string } {
  switch (event.type) {
    case 'upgrade':
      return {
        icon: <CircleArrowUp />,
        look: event.severity === 'error' ? 'bg-error-soft text-error' : 'bg-accent-soft text-accent',
      }
    case 'fault':
      return event.phase === 'healed'
        ? { icon: <ZapOff />, look: 'bg-ok-soft text-ok' }
        : { icon: <Zap />, look: 'bg-warning-soft text-warning' }
    case 'chaos':
      return { icon: <Dices />, look: 'bg-warning-soft text-warning' }
    case 'nodeDown':
      return { icon: <ServerOff />, look: 'bg-error-soft text-error' }
    case 'nodeUp':
      return { icon: <Server />, look: 'bg-ok-soft text-ok' }
    default:
      return { icon: <Power />, look: 'bg-sunken text-muted' }
  }
}

/** The event that stands for its group, so that a node's crash never hides behind an upgrade's step. */
function gravestOf(group: MarkerGroup): StoredEvent {
  const withSeverity = (wanted: StoredEvent['severity']): StoredEvent | undefined =>
    group.find(({ severity }) => severity === wanted)
  return group.find(({ type }) => type === 'nodeDown') ?? withSeverity('error') ?? withSeverity('warning') ?? group[0]
}

export function Markers({
  groups,
  scale,
  selection,
  onSelect,
}: {
  groups: MarkerGroup[]
  scale: Scale
  selection: Selection | undefined
  onSelect: (selection: Selection) => void
}): ReactNode {
  return groups.map((group, index) => {
    const [first] = group
    const gravest = gravestOf(group)
    const { icon, look } = lookOf(gravest)
    const left = scale.x(first.at)
    const room = scale.x(groups[index + 1]?.[0].at ?? scale.to) - left
    const domain = group.findLast((event) => event.type === 'upgrade' && event.domain !== undefined)
    const short = gravest.type === 'upgrade' && domain?.type === 'upgrade' ? `UD ${domain.domain}` : undefined
    const label = group.length > 1 ? `${gravest.message}, and ${group.length - 1} more` : gravest.message
    return (
      <button
        key={first.id}
        type="button"
        aria-label={label}
        title={label}
        aria-pressed={selection?.ids.includes(first.id) === true}
        onClick={() => onSelect({ kind: 'markers', ids: group.map(({ id }) => id) })}
        className={cn(
          'absolute top-6 flex h-5 items-center gap-0.5 rounded-r border-l border-current px-1 text-2xs font-medium outline-ink aria-pressed:outline-2 [&_svg]:size-3',
          look,
        )}
        style={{ left, maxWidth: Math.max(MARKER_WIDTH, Math.min(room, 260)) - 2 }}
      >
        {icon}
        <span className="truncate empty:hidden">
          {room > 130 ? label : room > 60 && short ? short : group.length > 1 && group.length}
        </span>
      </button>
    )
  })
}
