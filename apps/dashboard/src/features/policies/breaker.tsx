'use client'
import type { BreakerState, MetricsFrame, PolicyOverride, PolicyStatus } from '@ripstop/core'
import { Lock } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { Badge, type Tone } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { Card } from '@/components/ui/layout'
import { Track, TrackLegend } from '@/components/ui/track'
import { sumOf } from '@/features/metrics/frame-points'
import { compareNames } from '@/lib/cluster'
import { formatAge, formatDuration, formatTime, plural } from '@/lib/format'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { breakerOf, breakerPeriods } from './policy-metrics'

/** The bars differ in height and pattern as well as in colour. */
const STATES: Record<BreakerState, { label: string; tone: Tone; bar: string }> = {
  closed: { label: 'Closed', tone: 'ok', bar: 'inset-y-2.5 max-h-1 bg-ok' },
  halfOpen: { label: 'Half open', tone: 'warning', bar: 'striped border border-warning bg-warning-soft text-warning' },
  open: { label: 'Open', tone: 'error', bar: 'bg-error' },
}
const LEGEND = Object.fromEntries(Object.values(STATES).map(({ label, bar }) => [label, bar]))

export function BreakerBadge({ policy }: { policy: PolicyStatus }): ReactNode {
  const state = breakerOf(policy)
  if (state === undefined) return <span className="text-muted">None</span>
  if (!policy.override.forcedBreaker) return <Badge tone={STATES[state].tone}>{STATES[state].label}</Badge>
  return (
    <Badge tone={state === 'open' ? 'error' : 'warning'} icon={<Lock />}>
      Forced {state}
    </Badge>
  )
}

function describeBreaker({ effective: { breaker }, override }: PolicyStatus): string {
  if (override.forcedBreaker) return `It stays ${override.forcedBreaker} on every node until you release it.`
  if (!breaker) return 'This policy has none, but you can still force it open to stop every call.'
  const { failures, windowMs, probeAfterMs } = breaker
  return `Each node opens its own after ${plural(failures, 'failure')} within ${formatDuration(windowMs)}, and probes ${formatDuration(probeAfterMs)} later.`
}

export function BreakerCard({ policy, frames }: { policy: PolicyStatus; frames: readonly MetricsFrame[] }): ReactNode {
  const { app, name, override } = policy
  const [isConfirming, setConfirming] = useState(false)
  const change = useCommand(trpc.overridePolicy.mutationOptions())
  const forcing = (forcedBreaker: PolicyOverride['forcedBreaker']): Parameters<typeof change.submit>[0] => ({
    app,
    policy: name,
    override: { settings: override.settings, forcedBreaker },
  })
  const nodes = policy.nodes.toSorted((a, b) => compareNames(a.node, b.node))
  return (
    <Card
      title={
        <>
          Breaker <BreakerBadge policy={policy} />
        </>
      }
      description={describeBreaker(policy)}
      actions={
        <>
          {override.forcedBreaker && (
            <ActionButton size="sm" variant="primary" onClick={() => change.run(forcing(undefined))}>
              Release
            </ActionButton>
          )}
          <ActionButton
            size="sm"
            variant="danger"
            disabled={override.forcedBreaker === 'open'}
            onClick={() => setConfirming(true)}
          >
            Force open
          </ActionButton>
          <ActionButton
            size="sm"
            disabled={override.forcedBreaker === 'closed' || !breakerOf(policy)}
            onClick={() => change.run(forcing('closed'))}
          >
            Force close
          </ActionButton>
        </>
      }
    >
      <BreakerHistory frames={frames} />
      <ul aria-label="Breaker of each node" className="mt-2 flex flex-wrap gap-x-5 gap-y-1.5 text-xs empty:hidden">
        {nodes.map(
          ({ node, breaker }) =>
            breaker && (
              <li key={node}>
                <NodeLink node={node} /> <Badge tone={STATES[breaker].tone}>{STATES[breaker].label}</Badge>
              </li>
            ),
        )}
      </ul>
      {isConfirming && (
        <ActionDialog
          isDanger
          title={`Force the breaker of ${name} open?`}
          description={`Every call that ${app} makes under this policy fails at once, or gets its fallback, until you release the breaker.`}
          submitLabel="Force open"
          onSubmit={() => change.submit(forcing('open'))}
          onClose={() => setConfirming(false)}
        />
      )}
    </Card>
  )
}

function BreakerHistory({ frames }: { frames: readonly MetricsFrame[] }): ReactNode {
  const periods = breakerPeriods(frames)
  const [first, last] = [frames[0], frames.at(-1)]
  if (!first || !last || periods.length === 0) return null
  const start = first.at - first.durationMs
  const share = (at: number): number => (at - start) / Math.max(1, last.at - start)
  const openMs = sumOf(periods, ({ state, from, to }) => (state === 'closed' ? 0 : to - from))
  return (
    <figure aria-label="Breaker state over time">
      <Track
        className="h-6 rounded-xs bg-canvas"
        segments={periods.map(({ state, from, to }) => ({
          from: share(from),
          to: share(to),
          className: STATES[state].bar,
          title: `${STATES[state].label}, ${formatTime(from)} to ${formatTime(to)}`,
        }))}
      />
      <div className="mt-1 flex justify-between text-2xs text-muted tabular-nums">
        <span>{formatTime(start)}</span>
        <span>{formatTime(last.at)}</span>
      </div>
      <figcaption className="mt-1 flex flex-wrap justify-between gap-x-4 text-xs text-muted">
        <TrackLegend items={LEGEND} />
        {openMs > 0
          ? `Not closed on some node for about ${formatAge(openMs)} of this period`
          : 'Never seen open in this period'}
      </figcaption>
    </figure>
  )
}
