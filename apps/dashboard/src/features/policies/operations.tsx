'use client'
import type { OperationTrace, PolicyStatus } from '@ripstop/core'
import { CircleCheck } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { NodeLink } from '@/components/links'
import { Badge, type Tone } from '@/components/ui/badge'
import { Button } from '@/components/ui/button'
import { Card } from '@/components/ui/layout'
import { RowButton } from '@/components/ui/row-button'
import { Empty } from '@/components/ui/states'
import { Table, type Column } from '@/components/ui/table'
import { Timestamp } from '@/components/ui/time'
import { formatDuration } from '@/lib/format'
import { useUrlState } from '@/lib/use-url-state'
import { Waterfall } from './waterfall'

const MAX_OPERATIONS = 50

const OUTCOMES: Record<OperationTrace['outcome'], { tone: Tone; label: string }> = {
  succeeded: { tone: 'ok', label: 'Succeeded' },
  failed: { tone: 'error', label: 'Failed' },
  rejected: { tone: 'warning', label: 'Breaker open' },
}

function Outcome({ outcome }: Pick<OperationTrace, 'outcome'>): ReactNode {
  return <Badge tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].label}</Badge>
}

/** Recent operations that did not succeed at once, and the attempts of one of them. */
export function Operations({ policy }: { policy: PolicyStatus }): ReactNode {
  const [{ operation: chosenId }, setQuery] = useUrlState()
  // Kept whole, since newer operations push it off the engine's list while it is being read.
  const [kept, setKept] = useState<OperationTrace>()
  const traces = policy.nodes.flatMap((node) => node.traces).sort((a, b) => b.startedAt - a.startedAt)
  const chosen = [kept, ...traces].find((trace) => trace !== undefined && trace.id === chosenId)
  const shown = chosen ?? traces.find(({ attempts }) => attempts.length > 0) ?? traces[0]
  if (!shown) {
    return (
      <Card title="Operations that met trouble">
        <Empty icon={<CircleCheck />} title="None lately">
          {policy.isBuiltIn
            ? 'Attempts are traced for calls made through ctx.policy. A send or reminder that gives up keeps its attempts in its dead letter.'
            : 'An operation that needs a retry, or fails, appears here with its attempts.'}
        </Empty>
      </Card>
    )
  }

  function choose(trace: OperationTrace): void {
    setKept(trace)
    setQuery({ operation: trace.id })
  }
  const columns: Column<OperationTrace>[] = [
    {
      header: 'Started',
      cell: (trace) => (
        <RowButton onClick={() => choose(trace)}>
          <Timestamp at={trace.startedAt} />
        </RowButton>
      ),
    },
    { header: 'Outcome', cell: ({ outcome }) => <Outcome outcome={outcome} /> },
    { header: 'Attempts', align: 'right', cell: ({ attempts }) => attempts.length },
    {
      header: 'Took',
      align: 'right',
      className: 'max-sm:hidden',
      cell: ({ durationMs }) => formatDuration(durationMs),
    },
  ]
  return (
    <div className="grid grid-cols-1 gap-4 xl:grid-cols-[5fr_7fr]">
      <Card isFlush title="Operations that met trouble" description="Those that needed a retry, or failed.">
        <Table
          label="Operations"
          rows={traces.slice(0, MAX_OPERATIONS)}
          columns={columns}
          rowKey={({ id }) => id}
          onRowClick={choose}
          isSelected={({ id }) => id === shown.id}
          maxHeight={330}
        />
      </Card>
      <Card
        title={chosen ? 'Attempts of the chosen operation' : 'Attempts of the latest operation'}
        description={
          <>
            <Timestamp at={shown.startedAt} /> on <NodeLink node={shown.node} />, {formatDuration(shown.durationMs)} in
            all
          </>
        }
        actions={
          <>
            <Outcome outcome={shown.outcome} />
            {chosen && (
              <Button size="sm" onClick={() => setQuery({ operation: undefined })}>
                Follow the latest
              </Button>
            )}
          </>
        }
      >
        <Waterfall trace={shown} />
      </Card>
    </div>
  )
}
