import type { Role } from '@ripstop/core'
import { Hourglass } from 'lucide-react'
import type { ComponentProps, ReactNode } from 'react'
import { roleLabel } from '@/components/status'
import { cn } from '@/lib/cn'
import { formatAge, formatPreciseTime } from '@/lib/format'
import { awaitedSince, groupNearby, hasFailed, isStuck, type HookSpan, type Lane, type RoleBand } from './lanes'
import type { Selection } from './selection'
import { boxOf, isInView, type Scale } from './view'

/** Hooks take microseconds, so most are drawn wider than they were, and those that would touch become one mark. */
const HOOK_WIDTH = 16
const CHARACTER_WIDTH = 6.5

const BAND_LOOKS: Record<Role, string> = {
  primary: 'bg-accent text-on-accent',
  activeSecondary: 'bg-line text-ink',
  idleSecondary: 'striped bg-sunken text-muted',
  none: '',
}

const LOOKS = {
  run: 'bg-ok-soft text-ok ring-1 ring-ok/30 ring-inset',
  hook: 'bg-series-4 text-on-accent',
  failed: 'bg-error text-on-accent',
  failedRun: 'bg-error-soft text-error ring-1 ring-error/50 ring-inset',
  stuck: 'striped bg-warning-soft text-warning ring-1 ring-warning ring-inset',
}

const MARK = 'flex h-4 items-center gap-1 overflow-hidden rounded-xs text-2xs font-medium whitespace-nowrap'

interface LaneMarksProps {
  lane: Lane
  scale: Scale
  selection: Selection | undefined
  onSelect: (selection: Selection) => void
}

export function LaneMarks({ lane, scale, selection, onSelect }: LaneMarksProps): ReactNode {
  const spans = lane.spans.filter((span) => isInView(span, scale))
  const stuck = spans.filter((span) => isStuck(span, scale.horizon))
  const runs = spans.filter((span) => span.hook === 'run')
  // A `run` that threw is also a mark at its end, since one that throws at once has no length to see.
  const steps = spans.filter((span) => span.hook !== 'run' && !stuck.includes(span))
  const thrown = runs.filter((run) => hasFailed(run) && isInView({ from: run.to ?? 0, to: run.to }, scale))
  const extentOf = (span: HookSpan): { from: number; to?: number } =>
    span.hook === 'run' ? { from: span.to ?? span.from, to: span.to } : span
  const bursts = groupNearby(
    [...steps, ...thrown].sort((a, b) => extentOf(a).from - extentOf(b).from),
    (span) => [scale.x(extentOf(span).from), scale.x(span.to ?? scale.horizon)],
    HOOK_WIDTH + 2,
  )

  function mark(kind: 'band' | 'hooks', items: (RoleBand | HookSpan)[], what: string): ComponentProps<'button'> {
    const ids = items.map(({ id }) => id)
    const label = `${what} on ${lane.node}, ${lane.partition}, from ${formatPreciseTime(items[0]?.from ?? 0)}`
    const isSelected = selection?.ids.some((id) => ids.includes(id)) === true
    return {
      'aria-label': label,
      title: label,
      'aria-pressed': isSelected,
      onClick: () => onSelect({ kind, lane: lane.key, ids }),
    }
  }

  return (
    <>
      {lane.bands
        .filter((band) => isInView(band, scale))
        .map((band) => {
          const box = boxOf(band, scale)
          const role = roleLabel(band.role)
          return (
            <Mark
              key={band.id}
              {...mark('band', [band], role)}
              style={box}
              className={cn('top-1 border-r border-surface', BAND_LOOKS[band.role])}
            >
              <Text
                width={box.width}
                choices={[`${role} · ${band.version}`, role, band.role === 'primary' ? 'P' : 'S']}
              />
            </Mark>
          )
        })}
      {runs.map((run) => {
        const box = boxOf(run, scale)
        return (
          <Mark
            key={run.id}
            {...mark('hooks', [run], hasFailed(run) ? 'Failed run' : 'run')}
            style={box}
            className={cn('top-5.5 justify-center', hasFailed(run) ? LOOKS.failedRun : LOOKS.run)}
          >
            <Text width={box.width - 2 * HOOK_WIDTH} choices={['run']} />
          </Mark>
        )
      })}
      {runs.map((run) => (
        <Cancellation key={run.id} run={run} scale={scale} />
      ))}
      {bursts.map((burst) => {
        const to = Math.max(...burst.map((span) => span.to ?? scale.horizon))
        const box = boxOf({ from: extentOf(burst[0]).from, to }, scale, HOOK_WIDTH)
        const names = [...new Set(burst.map(({ hook }) => hook))].join(', ')
        const isFailed = burst.some(hasFailed)
        return (
          <Mark
            key={burst[0].id}
            {...mark('hooks', burst, isFailed ? `Failure in ${names}` : names)}
            style={box}
            className={cn('top-5.5 justify-center rounded', isFailed ? LOOKS.failed : LOOKS.hook)}
          >
            {box.width > (names.length + 4) * CHARACTER_WIDTH
              ? `${isFailed ? '! ' : ''}${names}`
              : isFailed
                ? '!'
                : burst.length}
          </Mark>
        )
      })}
      {stuck.slice(0, 1).map((span) => {
        const since = awaitedSince(span) ?? span.from
        const what = span.hook === 'run' ? 'run is ignoring its cancellation' : `${span.hook} is stuck`
        const text = `${what}, ${formatAge(scale.horizon - since)}`
        const box = boxOf({ from: since }, scale, HOOK_WIDTH)
        const hasRoom = box.width > (text.length + 5) * CHARACTER_WIDTH
        return (
          <div key={span.id}>
            {!hasRoom && (
              <span
                className={cn(MARK, 'absolute top-5.5 bg-surface px-1 text-warning')}
                style={{ right: scale.width - box.left }}
              >
                {text}
              </span>
            )}
            <Mark {...mark('hooks', stuck, what)} style={box} className={cn('top-5.5 pl-0.5', LOOKS.stuck)}>
              <Hourglass className="size-3" />
              {hasRoom && text}
            </Mark>
          </div>
        )
      })}
    </>
  )
}

function Mark({ className, ...props }: ComponentProps<'button'>): ReactNode {
  return (
    <button
      type="button"
      className={cn(MARK, 'absolute outline-ink hover:brightness-110 aria-pressed:outline-2', className)}
      {...props}
    />
  )
}

/** The first of the choices that fits. */
function Text({ width, choices }: { width: number; choices: string[] }): ReactNode {
  const text = choices.find((choice) => choice.length * CHARACTER_WIDTH + 10 < width)
  return text && <span className="px-1.5">{text}</span>
}

/** A flag where the signal was aborted, and hatching for as long as `run` took to notice. */
function Cancellation({ run: { cancellation, to }, scale }: { run: HookSpan; scale: Scale }): ReactNode {
  if (!cancellation || !isInView({ from: cancellation.at, to }, scale)) return null
  return (
    <span
      className="striped pointer-events-none absolute top-5.5 h-4 -translate-x-0.75 border-l-3 border-warning text-warning"
      style={boxOf({ from: cancellation.at, to }, scale, 3)}
    />
  )
}

const LEGEND = [
  [BAND_LOOKS.primary, 'P', 'Primary'],
  [BAND_LOOKS.activeSecondary, 'S', 'Active secondary'],
  [BAND_LOOKS.idleSecondary, '', 'Idle secondary'],
  [LOOKS.run, '', 'run'],
  ['striped border-l-3 border-warning text-warning', '', 'Cancellation'],
  [LOOKS.hook, '3', 'Hooks, with their count'],
  [LOOKS.failed, '!', 'Failed'],
  [LOOKS.stuck, <Hourglass key="icon" className="size-3" />, 'Stuck'],
] as const

export function TimelineLegend(): ReactNode {
  return (
    <ul aria-label="Legend" className="flex flex-wrap gap-x-3 gap-y-1">
      {LEGEND.map(([look, sign, meaning]) => (
        <li key={meaning} className="flex items-center gap-1.5">
          <span className={cn(MARK, 'w-4 justify-center', look)}>{sign}</span>
          {meaning}
        </li>
      ))}
    </ul>
  )
}
