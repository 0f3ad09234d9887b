'use client'
import type { PolicySettings, PolicyStatus, RetryOptions } from '@ripstop/core'
import { useState, type FormEvent, type ReactNode } from 'react'
import { Badge } from '@/components/ui/badge'
import { ActionButton, Button } from '@/components/ui/button'
import { Checkbox, Field, Input, Select } from '@/components/ui/form'
import { Card } from '@/components/ui/layout'
import { ErrorNotice } from '@/components/ui/states'
import { humanize } from '@/lib/format'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import {
  draftOf,
  isCountField,
  overrideOf,
  readDraft,
  WAIT_FIELDS,
  type NumberField,
  type PolicyDraft,
} from './policy-draft'
import { PolicyPreviewCard } from './policy-preview'
import { isOverridden } from './policy-summary'

const LABELS: Record<NumberField, string> = {
  maxAttempts: 'Attempts in all',
  baseMs: 'First wait',
  incrementMs: 'Increment',
  maxMs: 'Longest wait',
  attemptTimeoutMs: 'Attempt timeout',
  deadlineMs: 'Deadline',
  retriesPerMinute: 'Retries a minute',
  failures: 'Failures to open',
  windowMs: 'Within',
  probeAfterMs: 'Probe after',
  successesToClose: 'Successes to close',
}

const STRATEGIES = (Object.keys(WAIT_FIELDS) as RetryOptions['strategy'][]).map((value) => ({
  value,
  label: humanize(value),
}))

export function PolicyEditor({ policy }: { policy: PolicyStatus }): ReactNode {
  const { app, name, defined, effective, override } = policy
  // Until a field is touched, the form follows the live settings.
  const [edited, setEdited] = useState<PolicyDraft>()
  const [error, setError] = useState<Error>()
  const save = useCommand(trpc.overridePolicy.mutationOptions(), { success: `The policy ${name} has been changed` })
  const draft = edited ?? draftOf(effective)
  const own = draftOf(defined)
  const { settings, errors } = readDraft(draft)
  const isReadable = Object.keys(errors).length === 0
  const changes = overrideOf(settings, defined)

  function edit(change: Partial<PolicyDraft>): void {
    setError(undefined)
    setEdited({ ...draft, ...change })
  }
  function followLive(): void {
    setError(undefined)
    setEdited(undefined)
  }
  function apply(next: PolicySettings): void {
    const input = { forcedBreaker: override.forcedBreaker, settings: Object.keys(next).length > 0 ? next : undefined }
    save.submit({ app, policy: name, override: input }).then(followLive, setError)
  }
  function submit(event: FormEvent): void {
    event.preventDefault()
    apply(changes)
  }
  function field(key: NumberField): ReactNode {
    return (
      <Field
        key={key}
        label={LABELS[key]}
        error={errors[key]}
        hint={draft[key].trim() !== own[key] && `In the app: ${own[key] || 'not set'}`}
      >
        <Input
          inputMode={isCountField(key) ? 'numeric' : undefined}
          placeholder="Not set"
          value={draft[key]}
          onChange={(event) => edit({ [key]: event.target.value })}
        />
      </Field>
    )
  }
  function group(title: string, parts: (keyof PolicySettings)[], children: ReactNode): ReactNode {
    return (
      <fieldset className="min-w-0 border-t pt-2">
        <legend className="pr-2 text-xs font-medium text-muted">
          {title}{' '}
          {parts.some((part) => override.settings?.[part] !== undefined) && <Badge tone="accent">Overridden</Badge>}
        </legend>
        <div className="grid grid-cols-2 items-start gap-3 sm:grid-cols-4">{children}</div>
      </fieldset>
    )
  }

  return (
    <div className="grid grid-cols-1 items-start gap-4 xl:grid-cols-[7fr_5fr]">
      <Card
        title="Settings"
        description="A change applies at once on every node, and outlasts restarts. A part left empty keeps the app’s setting."
      >
        <form className="flex flex-col gap-4" onSubmit={submit}>
          {group(
            'Retries',
            ['retry'],
            <>
              <Field label="Strategy" hint={draft.strategy !== own.strategy && `In the app: ${own.strategy}`}>
                <Select options={STRATEGIES} value={draft.strategy} onChange={(strategy) => edit({ strategy })} />
              </Field>
              {field('maxAttempts')}
              {WAIT_FIELDS[draft.strategy].map(field)}
              <div className="col-span-full">
                <Checkbox checked={draft.jitter} onChange={(jitter) => edit({ jitter })}>
                  Jitter, so that callers do not retry in step
                </Checkbox>
              </div>
            </>,
          )}
          {!policy.isBuiltIn && (
            <>
              {group(
                'Time limits',
                ['attemptTimeoutMs', 'deadlineMs'],
                [field('attemptTimeoutMs'), field('deadlineMs')],
              )}
              {group('Budget, on each node', ['budget'], field('retriesPerMinute'))}
              {group(
                'Breaker, on each node',
                ['breaker'],
                (['failures', 'windowMs', 'probeAfterMs', 'successesToClose'] as const).map(field),
              )}
            </>
          )}
          <ErrorNotice error={error} app={app} />
          <div className="flex flex-wrap gap-2 border-t pt-4">
            <ActionButton type="submit" variant="primary" disabled={!edited || !isReadable} isBusy={save.isPending}>
              Apply
            </ActionButton>
            <Button disabled={!edited} onClick={followLive}>
              Discard changes
            </Button>
            {isOverridden(policy) && (
              <ActionButton className="sm:ml-auto" disabled={save.isPending} onClick={() => apply({})}>
                Go back to the app’s settings
              </ActionButton>
            )}
          </div>
        </form>
      </Card>
      <PolicyPreviewCard policy={policy} settings={isReadable ? { ...defined, ...changes } : undefined} />
    </div>
  )
}
