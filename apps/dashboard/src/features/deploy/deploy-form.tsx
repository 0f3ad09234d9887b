'use client'
import type { AppStatus, DeployPlan } from '@ripstop/core'
import { skipToken, useQuery } from '@tanstack/react-query'
import { useState, type FormEvent, type ReactNode } from 'react'
import { LinkedText } from '@/components/message'
import { ActionButton } from '@/components/ui/button'
import { Field, Input } from '@/components/ui/form'
import { ErrorNotice, Loading, Notice } from '@/components/ui/states'
import { useDebounced } from '@/lib/use-debounced'
import { READ_ONLY_HINT, useIsAdmin } from '@/live/session'
import { useCommand } from '@/live/use-command'
import { deploy, planDeploy, sourceKey, type DeployOptions, type DeploySource } from './deploy-source'
import { INITIAL_POLICY, PolicyFields, policyOf } from './policy-fields'
import { SecretFields, secretsOf, type SecretDraft } from './secret-fields'
import { SourceFields } from './source-fields'

/** Planning runs the bundle and is audited, so it waits for a real pause in the typing. */
const PLAN_AFTER_MS = 600

interface Edits {
  name: string
  parameters: Record<string, string>
  secrets: SecretDraft[]
}

interface DeployFormProps {
  app?: AppStatus
  initialSource?: DeploySource
  onStarted?: (plan: DeployPlan) => void
}

/** Creates or upgrades an app. It shows the engine's own plan before anything changes. */
export function DeployForm({ app, initialSource, onStarted }: DeployFormProps): ReactNode {
  const isAdmin = useIsAdmin()
  const [source, setSource] = useState(initialSource)
  const [edits, setEdits] = useState<Edits>({ name: '', parameters: {}, secrets: [] })
  const [policy, setPolicy] = useState(INITIAL_POLICY)
  const [failure, setFailure] = useState<Error>()
  // Kept through a refused plan, so that the field that caused it stays there to be fixed.
  const [lastPlan, setLastPlan] = useState<DeployPlan>()

  const settled = useDebounced(edits, PLAN_AFTER_MS)
  const options: DeployOptions = {
    name: app?.name ?? (settled.name.trim() || undefined),
    parameters: settled.parameters,
    secrets: secretsOf(settled.secrets),
  }
  const plan = useQuery({
    queryKey: ['deployPlan', sourceKey(source), options, app?.upgrade?.endedAt],
    queryFn: source && isAdmin ? () => planDeploy(source, options) : skipToken,
    // New code comes with its parameters reset, and must not be planned with those of the code before it.
    enabled: settled === edits,
    staleTime: 'static',
    gcTime: 0,
  })
  if (plan.data && plan.data !== lastPlan) setLastPlan(plan.data)
  const isUpgrade = app !== undefined || lastPlan?.action === 'upgrade'
  const start = useCommand(
    { mutationFn: (chosen: DeploySource) => deploy(chosen, { ...options, policy: policyOf(policy) }) },
    { hasOwnPage: isUpgrade },
  )

  function changeSource(next: DeploySource | undefined): void {
    setSource(next)
    setLastPlan(undefined)
    setFailure(undefined)
    if (Object.keys(edits.parameters).length > 0) setEdits({ ...edits, parameters: {} })
  }

  function submit(event: FormEvent): void {
    event.preventDefault()
    setFailure(undefined)
    const planned = plan.data
    if (source && planned) start.submit(source).then(() => onStarted?.(planned), setFailure)
  }

  const isReady = settled === edits && plan.data !== undefined && plan.data.action !== 'none'
  return (
    <form onSubmit={submit} className="flex flex-col gap-4">
      <div className="grid grid-cols-1 gap-x-8 gap-y-4 md:grid-cols-2">
        <div className="flex min-w-0 flex-col gap-3">
          <SourceFields app={app} source={source} onChange={changeSource} />
          {!app && (
            <Field label="App name" hint="Another name deploys a second copy, with its own state.">
              <Input
                placeholder={lastPlan?.app ?? 'As in the bundle'}
                value={edits.name}
                onChange={(event) => setEdits({ ...edits, name: event.target.value })}
              />
            </Field>
          )}
          {Object.entries(lastPlan?.parameters ?? {}).map(([name, value]) => (
            <Field
              key={name}
              label={
                <>
                  Parameter <span className="font-mono">{name}</span>
                </>
              }
            >
              <Input
                value={Object.hasOwn(edits.parameters, name) ? edits.parameters[name] : String(value)}
                onChange={(event) =>
                  setEdits({ ...edits, parameters: { ...edits.parameters, [name]: event.target.value } })
                }
              />
            </Field>
          ))}
          <SecretFields drafts={edits.secrets} onChange={(secrets) => setEdits({ ...edits, secrets })} />
        </div>
        <div className="flex min-w-0 flex-col gap-4">
          {isUpgrade && <PolicyFields draft={policy} onChange={setPolicy} />}
          <section aria-label="What will change" aria-live="polite" className="grow rounded-md bg-canvas p-3">
            <h3 className="mb-1 text-xs font-medium">What will change</h3>
            {plan.isFetching || (source && isAdmin && plan.isPending) ? (
              <Loading rows={1} />
            ) : plan.data ? (
              <Changes plan={plan.data} />
            ) : plan.error ? (
              <ErrorNotice error={plan.error} app={options.name} onRetry={() => void plan.refetch()} />
            ) : (
              <p className="text-muted">{isAdmin ? 'Choose the code to see its plan.' : READ_ONLY_HINT}</p>
            )}
          </section>
        </div>
      </div>
      {failure && (
        <Notice tone="error" title="It did not start">
          <LinkedText text={failure.message} app={lastPlan?.app} />
        </Notice>
      )}
      <ActionButton type="submit" variant="primary" className="self-end" disabled={!isReady} isBusy={start.isPending}>
        {isUpgrade ? 'Start upgrade' : 'Deploy'}
      </ActionButton>
    </form>
  )
}

function Changes({ plan }: { plan: DeployPlan }): ReactNode {
  if (plan.action === 'none')
    return (
      <p className="text-muted">
        Nothing. {plan.app} already runs {plan.toVersion} with these parameters.
      </p>
    )
  return (
    <>
      <p className="font-medium wrap-anywhere">
        {plan.action === 'create'
          ? `Creates ${plan.app} ${plan.toVersion}`
          : `Upgrades ${plan.app}, one domain at a time`}
      </p>
      <ul className="mt-1 list-disc pl-4 wrap-anywhere marker:text-muted">
        {plan.changes.map((change) => (
          <li key={change}>{change}</li>
        ))}
      </ul>
    </>
  )
}
