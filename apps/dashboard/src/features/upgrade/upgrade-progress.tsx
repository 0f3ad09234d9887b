'use client'
import type { AppStatus, DomainStep, Upgrade } from '@ripstop/core'
import { ArrowRight, ChartGantt } from 'lucide-react'
import type { ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { Message } from '@/components/message'
import { StateBadge, Waiting } from '@/components/status'
import { ToneIcon, type Tone } from '@/components/ui/badge'
import { LinkButton } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { Notice } from '@/components/ui/states'
import { Elapsed, RelativeTime } from '@/components/ui/time'
import { isUpgrading } from '@/lib/cluster'
import { cn } from '@/lib/cn'
import { formatDuration, humanize, SECOND_MS } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useCluster } from '@/live/status'
import { ChangePolicyButton, PauseOrResumeButton, RollBackButton } from './upgrade-controls'

const WORK_STEPS: DomainStep[] = ['movingPrimaries', 'restarting', 'returningPrimaries', 'checkingHealth']
const RESTING_TONES: Partial<Record<DomainStep, Tone>> = { pending: 'neutral', done: 'ok', rolledBack: 'warning' }

const FAILURES: Record<NonNullable<Upgrade['failure']>['reason'], string> = {
  healthCheck: 'It failed the health check',
  upgradeDomainTimeout: 'A domain took too long',
  overallUpgradeTimeout: 'The upgrade took too long',
  quarantined: 'It took the engine down, and is quarantined',
  operator: 'An operator rolled it back',
}

export function Versions({ upgrade }: { upgrade: Upgrade }): ReactNode {
  if (upgrade.fromVersion === upgrade.toVersion) return `New parameters for ${upgrade.toVersion}`
  return (
    <span className="inline-flex items-center gap-1.5">
      {upgrade.fromVersion} <ArrowRight aria-label="to" role="img" className="text-muted" /> {upgrade.toVersion}
    </span>
  )
}

export function UpgradeProgress({ app, upgrade }: { app: AppStatus; upgrade: Upgrade }): ReactNode {
  const { policy, failure, waiting, startedAt, endedAt } = upgrade
  const period =
    endedAt === undefined ? {} : { from: Math.round(startedAt - SECOND_MS), to: Math.round(endedAt + SECOND_MS) }
  return (
    <Card
      title={
        <>
          <Versions upgrade={upgrade} /> <StateBadge state={upgrade.state} />
        </>
      }
      description={
        <>
          {humanize(policy.mode)}, started <RelativeTime at={startedAt} />
          {endedAt !== undefined && `, took ${formatDuration(endedAt - startedAt)}`}.
          {policy.mode === 'monitored' &&
            ` Each domain must be healthy for ${formatDuration(policy.stableMs)}, and may be unhealthy for ${formatDuration(policy.healthTimeoutMs)}.`}
        </>
      }
      actions={
        <>
          <LinkButton
            size="sm"
            variant="ghost"
            icon={<ChartGantt />}
            href={routes.timeline({ app: app.name, ...period })}
          >
            Timeline
          </LinkButton>
          {upgrade.id === app.upgrade?.id && (
            <>
              <PauseOrResumeButton app={app} />
              <ChangePolicyButton app={app} />
              <RollBackButton app={app} />
            </>
          )}
        </>
      }
    >
      <div className="flex flex-col gap-3">
        <ol aria-label="Upgrade domains" className="grid grid-cols-[repeat(auto-fit,minmax(9.5rem,1fr))] gap-2">
          {upgrade.domains.map((domain) => (
            <Domain key={domain.name} domain={domain} state={upgrade.state} />
          ))}
        </ol>
        {isUpgrading(upgrade) && <p className="min-h-5">{waiting && <Waiting wait={waiting} />}</p>}
        {failure && (
          <Notice
            tone={failure.reason === 'operator' ? 'warning' : 'error'}
            title={FAILURES[failure.reason]}
            action={
              <LinkButton size="sm" href={routes.app({ name: app.name, tab: 'logs', level: 'error' })}>
                See logs
              </LinkButton>
            }
          >
            <Message text={failure.message} app={app.name} />
          </Notice>
        )}
      </div>
    </Card>
  )
}

function Domain({
  domain: { name, step, startedAt, endedAt },
  state,
}: {
  domain: Upgrade['domains'][number]
  state: Upgrade['state']
}): ReactNode {
  const nodes = useCluster().nodes.filter((node) => node.upgradeDomain === name)
  const current = WORK_STEPS.indexOf(step)
  const isWorking = current >= 0
  const fillOf = (index: number): string => {
    if (step === 'done') return 'bg-ok'
    if (step === 'rolledBack') return 'bg-warning'
    return index < current ? 'bg-accent' : index === current ? 'animate-pulse bg-accent' : 'bg-line'
  }
  return (
    <li
      aria-current={isWorking ? 'step' : undefined}
      className="flex flex-col gap-1.5 rounded-md border p-3 aria-[current]:border-accent"
    >
      <div className="flex items-baseline justify-between gap-2">
        <span className="truncate font-semibold">Domain {name}</span>
        <span className="text-xs text-muted">
          {startedAt !== undefined &&
            (isWorking ? <Elapsed since={startedAt} /> : endedAt !== undefined && formatDuration(endedAt - startedAt))}
        </span>
      </div>
      <div className="flex gap-0.5">
        {WORK_STEPS.map((workStep, index) => (
          <span key={workStep} title={humanize(workStep)} className={cn('h-1.5 flex-1 rounded-full', fillOf(index))} />
        ))}
      </div>
      <span className="flex items-center gap-1.5">
        <ToneIcon tone={RESTING_TONES[step] ?? (state === 'paused' ? 'warning' : 'busy')} />
        {step === 'pending' && (state === 'rollingBack' || state === 'rolledBack') ? 'Not reached' : humanize(step)}
      </span>
      <span className="flex flex-wrap gap-x-2 text-xs">
        {nodes.map((node) => (
          <NodeLink key={node.name} node={node.name} />
        ))}
      </span>
    </li>
  )
}
