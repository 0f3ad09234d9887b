'use client'
import type { PolicyStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { Page, Stat, Stats } from '@/components/ui/layout'
import { ErrorNotice } from '@/components/ui/states'
import { Tabs } from '@/components/ui/tabs'
import { MetricChart, usePeriodMetrics } from '@/features/metrics/metric-chart'
import { usePeriod } from '@/features/metrics/period'
import { formatCompact, formatCount, formatDuration, formatPercent, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { BreakerCard } from './breaker'
import { ActiveFaultRules, AddFaultRuleButton } from './fault-rules'
import { Operations } from './operations'
import { PolicyEditor } from './policy-editor'
import { budgetLeftOf, totalsOf } from './policy-metrics'
import { ATTEMPTS_PLOT, BUDGET_PLOT, FAILURES_PLOT, RETRIES_PLOT, TIME_TO_SUCCESS_PLOT } from './policy-plots'
import { describeRetries, PolicyBadges } from './policy-summary'

/** `error` is that of the latest refresh, whose last answer stays on show. */
export function PolicyPage({ policy, error }: { policy: PolicyStatus; error: { message: string } | null }): ReactNode {
  const period = usePeriod()
  const { app, name, isBuiltIn } = policy
  return (
    <Page
      title={name}
      crumbs={[
        { label: 'Policies', href: routes.policies() },
        { label: app, href: routes.policies({ app }) },
      ]}
      badges={<PolicyBadges policy={policy} />}
      description={
        <>
          {describeRetries(policy)}.{' '}
          {(name === 'sends' || name === 'reminders') && (
            <>
              What still fails becomes a <TextLink href={routes.deadLetters({ app })}>dead letter</TextLink>.
            </>
          )}
        </>
      }
      actions={
        <>
          {period.picker}
          <AddFaultRuleButton app={app} policy={isBuiltIn ? undefined : name} />
        </>
      }
    >
      <ErrorNotice error={error} />
      <ActiveFaultRules app={app} />
      <Tabs
        label="Views of the policy"
        tabs={[
          { id: 'activity', label: 'Activity', content: <Activity policy={policy} /> },
          { id: 'settings', label: 'Settings', content: <PolicyEditor policy={policy} /> },
        ]}
      />
    </Page>
  )
}

function Activity({ policy }: { policy: PolicyStatus }): ReactNode {
  const frames = usePeriodMetrics({ app: policy.app, policy: policy.name })
  const { operations, failed, retries, retriesPerCall, timeToSuccessMs } = totalsOf(
    frames.data?.flatMap(({ policies }) => policies) ?? [],
  )
  const { budget } = policy.effective
  return (
    <>
      <Stats>
        <Stat label="Calls" hint="in this period">
          {frames.data ? formatCount(operations) : '–'}
        </Stat>
        <Stat label="Failed in the end" hint={frames.data && plural(failed, 'call')}>
          {operations > 0 ? formatPercent(failed / operations) : '–'}
        </Stat>
        <Stat label="Retries per call" hint={frames.data && plural(retries, 'retry', 'retries')}>
          {retriesPerCall === undefined ? '–' : formatCompact(retriesPerCall)}
        </Stat>
        <Stat label="Time to success" hint="mean, with retries">
          {timeToSuccessMs === undefined ? '–' : formatDuration(timeToSuccessMs)}
        </Stat>
        {budget && (
          <Stat label="Budget left" hint={`of ${formatCount(budget.retriesPerMinute)} retries a minute`}>
            {formatCount(budgetLeftOf(policy) ?? 0)}
          </Stat>
        )}
      </Stats>
      {!policy.isBuiltIn && <BreakerCard policy={policy} frames={frames.data ?? []} />}
      <div className="grid grid-cols-1 gap-4 md:grid-cols-2">
        <MetricChart plot={ATTEMPTS_PLOT} frames={frames} />
        <MetricChart plot={FAILURES_PLOT} frames={frames} />
      </div>
      <div className="grid grid-cols-1 gap-4 md:auto-cols-fr md:grid-flow-col md:grid-cols-none">
        <MetricChart plot={RETRIES_PLOT} frames={frames} />
        <MetricChart plot={TIME_TO_SUCCESS_PLOT} frames={frames} />
        {budget && <MetricChart plot={BUDGET_PLOT} frames={frames} />}
      </div>
      <Operations policy={policy} />
    </>
  )
}
