'use client'
import type { ChaosRun } from '@ripstop/core'
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { Dices, Play, Repeat, Square } from 'lucide-react'
import type { ReactNode } from 'react'
import { TextLink } from '@/components/links'
import { Badge } from '@/components/ui/badge'
import { ActionButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { Card, Page } from '@/components/ui/layout'
import { Empty, Loaded } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { formatCount, formatDateTime, humanize, plural } from '@/lib/format'
import { routes } from '@/lib/routes'
import { useUrlState } from '@/lib/use-url-state'
import { useCluster } from '@/live/status'
import { api, trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { StartChaosDialog } from './chaos-form'
import { ChaosRunView, formatTimeOrDash, recoveryTimes } from './chaos-run'

function RunBadge({ run: { state, validationFailures } }: { run: ChaosRun }): ReactNode {
  if (state === 'running') return <Badge tone="busy">Running</Badge>
  return validationFailures.length > 0 ? (
    <Badge tone="error">{plural(validationFailures.length, 'failed check')}</Badge>
  ) : (
    <Badge tone="ok">{humanize(state)}</Badge>
  )
}

export function ChaosPage(): ReactNode {
  const { chaos: running } = useCluster()
  const [query, setQuery] = useUrlState()
  const start = useCommand(trpc.startChaos.mutationOptions())
  const stop = useCommand(trpc.stopChaos.mutationOptions())
  const kept = useQuery({
    queryKey: ['chaosRuns', running?.id],
    queryFn: (): Promise<ChaosRun[]> => api.chaosRuns.query(),
    placeholderData: keepPreviousData,
  })
  const runs = [...(running ? [running] : []), ...(kept.data ?? []).filter(({ id }) => id !== running?.id)]
  const shown = runs.find(({ id }) => id === query.run) ?? runs[0]
  const showLatest = (): void => setQuery({ run: undefined })

  const columns: Column<ChaosRun>[] = [
    {
      header: 'Started',
      cell: ({ id, startedAt }) => <TextLink href={routes.chaos({ run: id })}>{formatDateTime(startedAt)}</TextLink>,
    },
    { header: 'Outcome', cell: (run) => <RunBadge run={run} /> },
    { header: 'Seed', align: 'right', className: 'max-md:hidden', cell: ({ options }) => options.seed },
    {
      header: 'Ran for',
      align: 'right',
      className: 'max-md:hidden',
      cell: ({ startedAt, endedAt }) => formatTimeOrDash(endedAt && endedAt - startedAt),
    },
    { header: 'Faults', align: 'right', className: 'max-sm:hidden', cell: ({ faultCount }) => formatCount(faultCount) },
    {
      header: 'Slowest recovery',
      align: 'right',
      className: 'max-md:hidden',
      cell: (run) => formatTimeOrDash(recoveryTimes(run).at(-1)),
    },
    {
      header: 'Actions',
      isHeaderHidden: true,
      align: 'right',
      cell: ({ options }) => (
        <ActionButton
          size="sm"
          icon={<Repeat />}
          title="Start a run with the same seed and options"
          disabled={running !== undefined || start.isPending}
          onClick={() => start.run(options, showLatest)}
        >
          Repeat
        </ActionButton>
      ),
    },
  ]

  return (
    <Page
      title="Chaos"
      badges={shown && <RunBadge run={shown} />}
      description={
        shown
          ? `The run of ${formatDateTime(shown.startedAt)}`
          : 'Seeded faults on the live cluster, with a health check after each.'
      }
      actions={
        running ? (
          <ActionButton variant="danger" icon={<Square />} isBusy={stop.isPending} onClick={() => stop.run()}>
            Stop Chaos
          </ActionButton>
        ) : (
          <ActionButton
            variant="primary"
            icon={<Play />}
            onClick={() => openDialog((onClose) => <StartChaosDialog onStarted={showLatest} onClose={onClose} />)}
          >
            Start Chaos…
          </ActionButton>
        )
      }
    >
      {shown && <ChaosRunView key={shown.id} run={shown} />}
      <Card title="Runs" isFlush>
        <Loaded query={kept}>
          {() => (
            <Table
              label="Runs"
              rows={runs}
              columns={columns}
              rowKey={({ id }) => id}
              isSelected={({ id }) => id === shown?.id}
              maxHeight={330}
              empty={
                <Empty icon={<Dices />} title="Chaos has not run yet">
                  Start it to see each fault over the plots of throughput, latency and errors, with the time that the
                  cluster took to recover.
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
    </Page>
  )
}
