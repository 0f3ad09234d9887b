'use client'
import type { UpgradePolicy } from '@ripstop/core'
import type { ReactNode } from 'react'
import { DurationInput, Field, Select } from '@/components/ui/form'
import { durationText, parseDuration } from '@/lib/format'
import { DEFAULT_UPGRADE_POLICY } from '@/lib/platform'

const DURATIONS = {
  stableMs: { label: 'Stable for', hint: 'A domain must stay healthy this long.' },
  healthTimeoutMs: { label: 'Health timeout', hint: 'Unhealthy for longer, and it fails.' },
  domainTimeoutMs: { label: 'Domain timeout', hint: 'The most that one domain may take.' },
  upgradeTimeoutMs: { label: 'Upgrade timeout', hint: 'The most that all of them may take.' },
}

type DurationName = keyof typeof DURATIONS
const DURATION_NAMES = Object.keys(DURATIONS) as DurationName[]

/** The health checks' times apply only when monitored. The other two end an upgrade in any mode. */
const UNMONITORED_DURATIONS: DurationName[] = ['domainTimeoutMs', 'upgradeTimeoutMs']

const MODE_HINTS: Record<UpgradePolicy['mode'], string> = {
  monitored: 'Checks health after each domain.',
  auto: 'Goes on with no health check.',
  manual: 'Waits for Resume after each domain.',
}

/** Durations are as typed. One left empty takes the cluster's default. */
export type PolicyDraft = Pick<UpgradePolicy, 'mode' | 'failureAction'> & Partial<Record<DurationName, string>>

export const INITIAL_POLICY: PolicyDraft = {
  mode: DEFAULT_UPGRADE_POLICY.mode,
  failureAction: DEFAULT_UPGRADE_POLICY.failureAction,
}

export function policyOf(draft: PolicyDraft): Partial<UpgradePolicy> {
  const durations = Object.fromEntries(DURATION_NAMES.map((name) => [name, parseDuration(draft[name] ?? '')]))
  return { mode: draft.mode, failureAction: draft.failureAction, ...durations }
}

export function draftOf(policy: UpgradePolicy): PolicyDraft {
  const durations = DURATION_NAMES.map((name) => [name, policy[name] === undefined ? '' : durationText(policy[name])])
  return { mode: policy.mode, failureAction: policy.failureAction, ...Object.fromEntries(durations) }
}

export function PolicyFields({
  draft,
  onChange,
}: {
  draft: PolicyDraft
  onChange: (draft: PolicyDraft) => void
}): ReactNode {
  const durations = draft.mode === 'monitored' ? DURATION_NAMES : UNMONITORED_DURATIONS
  return (
    <div className="grid grid-cols-2 gap-x-4 gap-y-3">
      <Field label="Mode" hint={MODE_HINTS[draft.mode]}>
        <Select
          value={draft.mode}
          onChange={(mode) => onChange({ ...draft, mode })}
          options={[
            { value: 'monitored', label: 'Monitored' },
            { value: 'auto', label: 'Automatic' },
            { value: 'manual', label: 'Manual' },
          ]}
        />
      </Field>
      {draft.mode !== 'manual' && (
        <Field label="If a domain fails">
          <Select
            value={draft.failureAction}
            onChange={(failureAction) => onChange({ ...draft, failureAction })}
            options={[
              { value: 'rollback', label: 'Roll back' },
              { value: 'pause', label: 'Pause' },
            ]}
          />
        </Field>
      )}
      {durations.map((name) => {
        const defaultMs = DEFAULT_UPGRADE_POLICY[name]
        return (
          <Field key={name} label={DURATIONS[name].label} hint={DURATIONS[name].hint}>
            <DurationInput
              placeholder={defaultMs === undefined ? 'None' : durationText(defaultMs)}
              value={draft[name] ?? ''}
              onChange={(text) => onChange({ ...draft, [name]: text })}
            />
          </Field>
        )
      })}
    </div>
  )
}
