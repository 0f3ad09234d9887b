'use client'
import type { ActorAddress, CallResult, ServiceStatus, WireError } from '@ripstop/core'
import { useMutation } from '@tanstack/react-query'
import { Play } from 'lucide-react'
import { useState, type FormEvent, type ReactNode } from 'react'
import { formatDuration } from '@/lib/format'
import { queryClient, trpc } from '@/live/trpc'
import { Badge } from './ui/badge'
import { ActionButton, CopyButton } from './ui/button'
import { Checkbox, Field, Input, Select, Textarea } from './ui/form'
import { Empty, ErrorNotice, Notice } from './ui/states'
import { ValueTree } from './value-tree'
import { WireErrorDetail } from './wire-error'

interface CallFormProps {
  app: string
  service: ServiceStatus
  /** The actor to call. Without it, the form asks for an id. */
  actor?: Pick<ActorAddress, 'id' | 'idKind'>
}

/** Calls one method of a service or an actor, and shows what came back. */
export function CallForm(props: CallFormProps): ReactNode {
  const { app, service, actor } = props
  if (service.methods.length === 0) return <Empty title={`${service.name} has no methods to call`} />
  return <Form key={JSON.stringify([app, service.name, actor])} {...props} />
}

function Form({ app, service, actor }: CallFormProps): ReactNode {
  const [method, setMethod] = useState(service.methods[0] ?? '')
  const [args, setArgs] = useState('')
  const [idOrKey, setIdOrKey] = useState('')
  const [isInt64, setInt64] = useState(false)
  const call = useMutation(trpc.callMethod.mutationOptions({ onSettled: () => void queryClient.invalidateQueries() }))
  const { scheme } = service
  const needsKey = service.kind === 'stateful' && scheme.scheme !== 'singleton'

  function submit(event: FormEvent): void {
    event.preventDefault()
    if (call.isPending) return
    const typedActor = isInt64 ? { id: idOrKey.trim(), idKind: 'int64' as const } : { id: idOrKey }
    const address = service.kind === 'actor' ? (actor ?? typedActor) : needsKey ? { key: idOrKey } : {}
    call.mutate({ app, target: service.name, method, args: args.trim() || undefined, ...address })
  }

  return (
    <form className="flex flex-col gap-3" onSubmit={submit}>
      {service.kind === 'actor' && !actor && (
        <div className="flex items-end gap-3">
          <Field label="Actor id" className="grow">
            <Input required value={idOrKey} onChange={(event) => setIdOrKey(event.target.value)} />
          </Field>
          <Checkbox checked={isInt64} onChange={setInt64}>
            int64
          </Checkbox>
        </div>
      )}
      {needsKey && (
        <Field label="Partition key">
          {scheme.scheme === 'named' ? (
            <Select required placeholder="Choose…" options={scheme.names} value={idOrKey} onChange={setIdOrKey} />
          ) : (
            <Input required value={idOrKey} onChange={(event) => setIdOrKey(event.target.value)} />
          )}
        </Field>
      )}
      <Field label="Method">
        <Select options={service.methods} value={method} onChange={setMethod} />
      </Field>
      <Field label="Arguments" hint='A JSON array, such as ["a", 1]. Leave it empty for none.'>
        <Textarea
          rows={2}
          placeholder="[]"
          value={args}
          onChange={(event) => setArgs(event.target.value)}
          onKeyDown={(event) => {
            if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit()
          }}
        />
      </Field>
      <ActionButton type="submit" variant="primary" className="self-start" icon={<Play />} isBusy={call.isPending}>
        Call
      </ActionButton>
      <ErrorNotice error={call.error} app={app} />
      <div role="status" aria-label="Result" className="empty:sr-only">
        {call.data && <Result app={app} result={call.data} />}
      </div>
    </form>
  )
}

function failureTitle(error: WireError, isThrown: boolean): string {
  if (isThrown) return 'The method threw'
  return error.code === 'outcomeUnknown' ? 'The call may or may not have run' : 'The call failed'
}

function Result({ app, result }: { app: string; result: CallResult }): ReactNode {
  const took = formatDuration(result.durationMs)
  if (!result.isOk) {
    return (
      <Notice tone="error" title={`${failureTitle(result.error, result.isThrown)} (${took})`}>
        <WireErrorDetail error={result.error} app={app} />
      </Notice>
    )
  }
  return (
    <div className="rounded-md border px-3 py-2">
      <div className="flex items-center justify-between">
        <Badge tone="ok">Returned in {took}</Badge>
        <CopyButton text={result.json} label="Copy the result as JSON" />
      </div>
      <ValueTree value={result.value} />
    </div>
  )
}
