'use client'
import type { HealthEntity, HealthState } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { ActionDialog } from '@/components/ui/dialog'
import { DurationInput, Field, Input, Select } from '@/components/ui/form'
import { parseDuration } from '@/lib/format'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function ReportDialog({ entity, onClose }: { entity: HealthEntity; onClose: () => void }): ReactNode {
  const report = useCommand(trpc.reportHealth.mutationOptions(), { success: 'Reported' })
  const [texts, setTexts] = useState({ source: 'operator', property: '', description: '' })
  const [state, setState] = useState<HealthState>('warning')
  const [ttl, setTtl] = useState('')
  const { kind, id } = entity
  const input = (name: keyof typeof texts): ReactNode => (
    <Input
      required={name !== 'description'}
      value={texts[name]}
      onChange={(event) => setTexts({ ...texts, [name]: event.target.value })}
    />
  )
  return (
    <ActionDialog
      title={`Report on ${id}`}
      description="It replaces the report with the same source and property. A new error in an app counts against its monitored upgrade."
      submitLabel="Report"
      onSubmit={() => report.submit({ kind, id, ...texts, state, ttlMs: parseDuration(ttl), removeWhenExpired: true })}
      onClose={onClose}
    >
      <div className="grid grid-cols-2 gap-4">
        <Field label="Source">{input('source')}</Field>
        <Field label="Property">{input('property')}</Field>
        <Field label="State">
          <Select value={state} onChange={setState} options={['ok', 'warning', 'error']} />
        </Field>
        <Field label="Remove after">
          <DurationInput placeholder="Never" value={ttl} onChange={setTtl} />
        </Field>
      </div>
      <Field label="Description">{input('description')}</Field>
    </ActionDialog>
  )
}
