'use client'
import type { MetricsFrame, ServiceSample } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import { AppSelect } from '@/components/pickers'
import { ActionDialog } from '@/components/ui/dialog'
import { Select } from '@/components/ui/form'
import { Page } from '@/components/ui/layout'
import { PauseButton } from '@/components/ui/pause-button'
import { Loaded } from '@/components/ui/states'
import { Tabs } from '@/components/ui/tabs'
import { perSecond, sumOf } from '@/features/metrics/frame-points'
import { MetricChart, usePeriodMetrics, type Plot } from '@/features/metrics/metric-chart'
import { usePeriod } from '@/features/metrics/period'
import { allPartitions } from '@/lib/cluster'
import { formatCount, plural } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { pollIntervalMs } from '@/live/poll-interval'
import { serverTimeOf } from '@/live/server-clock'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import type { LiveList } from '@/live/use-live-list'
import { DeadlocksCard } from './deadlocks'
import { HotKeysCard } from './hot-keys'
import { TransactionTableCard, WaitGraphCard, WaitTableCard, type OpenTransaction } from './live-waits'

function ratePlot(label: string, color: string, count: (sample: ServiceSample) => number): Plot {
  return {
    title: `${label} per second`,
    series: [{ key: 'rate', label, color: `var(--color-${color})` }],
    measure: (frame) => ({ rate: perSecond(sumOf(frame.services, count), frame) }),
  }
}

const PLOTS = [
  ratePlot('Waits', 'series-1', (sample) => sample.lockWaits),
  ratePlot('Timeouts', 'series-3', (sample) => sample.lockTimeouts),
  ratePlot('Deadlocks', 'error', (sample) => sample.deadlocks),
]

export function LocksPage(): ReactNode {
  const [query, setQuery] = useUrlState()
  const { partition } = query
  const [app = query.app, service] = partition?.split('/') ?? []
  const period = usePeriod()
  const frames = usePeriodMetrics({ app, service })
  const [isPaused, setPaused] = useState(false)
  const [aborting, setAborting] = useState<OpenTransaction>()
  const abort = useCommand(trpc.abortTransaction.mutationOptions(), { success: 'Transaction aborted' })
  const lockable = allPartitions(useCluster()).filter(
    (each) => (app ?? each.app.name) === each.app.name && each.service.kind === 'stateful',
  )
  const refetchInterval = pollIntervalMs(500, partition ? 1 : lockable.length)
  const locks = useQuery(trpc.locks.queryOptions({ app, partition }, { refetchInterval, enabled: !isPaused }))

  function filter(changes: { app?: string; partition?: string }): void {
    setPaused(false)
    setQuery(changes)
  }

  return (
    <Page
      title="Locks"
      description="Which transactions hold up which, now and lately."
      actions={
        <>
          <AppSelect
            placeholder="All apps"
            value={app}
            onChange={(name) => filter({ app: name, partition: undefined })}
          />
          {app && (
            <Select
              aria-label="Partition"
              placeholder="All partitions"
              options={lockable.map((each) => each.partition.id)}
              value={partition}
              onChange={(id) => filter({ app, partition: id })}
            />
          )}
          {period.picker}
          <PauseButton isPaused={isPaused} onChange={setPaused} />
        </>
      }
    >
      <LockPlots frames={frames} service={service} />
      <Loaded query={locks}>
        {(partitions) => {
          const live = { partitions, at: serverTimeOf(locks.dataUpdatedAt), onAbort: setAborting }
          const waits = formatCount(sumOf(partitions, (each) => each.waits.length))
          const open = formatCount(sumOf(partitions, (each) => each.transactions.length))
          return (
            <>
              <div className="grid grid-cols-1 gap-4 xl:grid-cols-2">
                <WaitGraphCard {...live} />
                <DeadlocksCard
                  key={partition ?? app}
                  filter={{ app, partition }}
                  partitions={partitions}
                  at={live.at}
                />
              </div>
              <Tabs
                label="Waits and transactions"
                tabs={[
                  { id: 'waits', label: `Waits (${waits})`, content: <WaitTableCard {...live} /> },
                  {
                    id: 'transactions',
                    label: `Open transactions (${open})`,
                    content: <TransactionTableCard {...live} />,
                  },
                ]}
              />
              <HotKeysCard partitions={partitions} />
            </>
          )
        }}
      </Loaded>
      {aborting && (
        <ActionDialog
          isDanger
          title={`Abort ${aborting.origin} #${aborting.id}?`}
          description={`Its writes to ${aborting.partition} are discarded, and its ${plural(aborting.locksHeld, 'lock')} released. Its next operation fails.`}
          submitLabel="Abort"
          onSubmit={() =>
            abort.submit({ partition: aborting.partition, transaction: aborting.id }).then(() => setPaused(false))
          }
          onClose={() => setAborting(undefined)}
        />
      )}
    </Page>
  )
}

function LockPlots({ frames, service }: { frames: LiveList<MetricsFrame>; service: string | undefined }): ReactNode {
  return (
    // Stacked on a phone, they would push the waits two screens down.
    <div className="max-md:order-last">
      <div className="grid grid-cols-1 gap-4 md:grid-cols-3">
        {PLOTS.map((plot) => (
          <MetricChart key={plot.title} plot={plot} frames={frames} />
        ))}
      </div>
      {service && <p className="mt-1.5 text-xs text-muted">The plots count every partition of {service}.</p>}
    </div>
  )
}
