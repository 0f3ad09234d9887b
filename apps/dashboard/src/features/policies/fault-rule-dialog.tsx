'use client'
import type { FaultRule } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import { AppSelect } from '@/components/pickers'
import { ActionDialog } from '@/components/ui/dialog'
import { DurationInput, Field, Input, Select } from '@/components/ui/form'
import { humanize, parseDuration } from '@/lib/format'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

const EFFECTS: Record<FaultRule['effect'], { hint: string; delayLabel?: string }> = {
  fail: { hint: 'They fail at once, as unavailable.' },
  throttle: { hint: 'They are turned away, as overloaded.', delayLabel: 'Retry-After' },
  hang: { hint: 'They get no answer, until they time out.' },
  slow: { hint: 'They are held back, and then run.', delayLabel: 'Delay' },
}
const EFFECT_OPTIONS = (Object.keys(EFFECTS) as FaultRule['effect'][]).map((value) => ({
  value,
  label: humanize(value),
}))

/** Makes a share of the attempts under a policy, or of the calls of a method, go wrong for a while. */
export function FaultRuleDialog({
  onClose,
  ...initial
}: {
  app?: string
  policy?: string
  onClose: () => void
}): ReactNode {
  const { apps } = useCluster()
  const [app, setApp] = useState(initial.app ?? apps[0]?.name ?? '')
  const [choice, setChoice] = useState(initial.policy && `policy ${initial.policy}`)
  const [method, setMethod] = useState('')
  const [effect, setEffect] = useState<FaultRule['effect']>('fail')
  const [percent, setPercent] = useState('50')
  const [delay, setDelay] = useState('1s')
  const [duration, setDuration] = useState('1m')
  const inject = useCommand(trpc.injectFault.mutationOptions())
  const policies = useQuery(trpc.policies.queryOptions({ app }, { enabled: app !== '' })).data ?? []
  const services = apps.find(({ name }) => name === app)?.services ?? []

  const targets = [
    ...policies
      .filter(({ isBuiltIn }) => !isBuiltIn)
      .map(({ name }) => ({ value: `policy ${name}`, label: `Attempts under ${name}`, name, methods: undefined })),
    ...services
      .filter(({ methods }) => methods.length > 0)
      .map(({ name, methods }) => ({ value: `service ${name}`, label: `Calls of ${name}`, name, methods })),
  ]
  const target = targets.find(({ value }) => value === choice)
  const { hint, delayLabel } = EFFECTS[effect]

  function choose(next: string | undefined): void {
    setChoice(next)
    setMethod('')
  }
  function submit(): Promise<unknown> {
    const { name, methods } = target!
    return inject.submit({
      durationMs: parseDuration(duration),
      fault: {
        kind: 'rule',
        app,
        target: methods ? { service: name, method: method || undefined } : { policy: name },
        effect,
        share: Number(percent) / 100,
        delayMs: delayLabel ? parseDuration(delay) : undefined,
      },
    })
  }

  return (
    <ActionDialog
      title="Add a fault rule"
      description="It acts on real calls, on every node, until its time is up or you remove it."
      submitLabel="Inject"
      isDisabled={!target}
      onSubmit={submit}
      onClose={onClose}
    >
      <div className="grid grid-cols-2 items-start gap-3">
        <Field label="App">
          <AppSelect
            value={app}
            onChange={(name) => {
              setApp(name)
              choose(undefined)
            }}
          />
        </Field>
        <Field label="Target">
          <Select required placeholder="Choose…" options={targets} value={target?.value} onChange={choose} />
        </Field>
        {target?.methods && (
          <Field label="Method" className="col-span-full">
            <Select placeholder="Every method" options={target.methods} value={method} onChange={setMethod} />
          </Field>
        )}
        <Field label="Effect" hint={hint}>
          <Select options={EFFECT_OPTIONS} value={effect} onChange={setEffect} />
        </Field>
        <Field label="Share of calls (%)">
          <Input
            required
            type="number"
            min={0.01}
            max={100}
            step="any"
            value={percent}
            onChange={(event) => setPercent(event.target.value)}
          />
        </Field>
        <Field label="Lasts for">
          <DurationInput required value={duration} onChange={setDuration} />
        </Field>
        {delayLabel && (
          <Field label={delayLabel}>
            <DurationInput required={effect === 'slow'} placeholder="None" value={delay} onChange={setDelay} />
          </Field>
        )}
      </div>
    </ActionDialog>
  )
}
