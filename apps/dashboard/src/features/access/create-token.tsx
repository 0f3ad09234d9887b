'use client'
import type { TokenScope } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { Button, CopyButton } from '@/components/ui/button'
import { ActionDialog, Dialog } from '@/components/ui/dialog'
import { Field, Input, Select } from '@/components/ui/form'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function describeScope(scope: TokenScope): string {
  if (scope === 'admin') return 'Can do everything, which includes running code.'
  if (scope === 'read') return 'Can see status, state and logs, and change nothing.'
  return `Can call the methods of ${scope.slice('call:'.length)}, and nothing else.`
}

export function CreateTokenDialog({
  onCreated,
  onClose,
}: {
  onCreated: (token: string) => void
  onClose: () => void
}): ReactNode {
  const [label, setLabel] = useState('')
  const [scope, setScope] = useState<TokenScope>('read')
  const create = useCommand(trpc.createToken.mutationOptions())
  const callScopes = useCluster().apps.map(({ name }): TokenScope => `call:${name}`)
  return (
    <ActionDialog
      title="Create a token"
      submitLabel="Create"
      onSubmit={async () => onCreated((await create.submit({ scope, label: label.trim() || undefined })).token)}
      onClose={onClose}
    >
      <Field label="Label" hint="Who or what will use it. The audit log shows this.">
        <Input maxLength={200} value={label} onChange={(event) => setLabel(event.target.value)} />
      </Field>
      <Field label="Scope" hint={describeScope(scope)}>
        <Select<TokenScope> options={['read', ...callScopes, 'admin']} value={scope} onChange={setScope} />
      </Field>
    </ActionDialog>
  )
}

export function NewTokenDialog({ token, onClose }: { token: string; onClose: () => void }): ReactNode {
  return (
    <Dialog title="Copy your new token" description="It is shown only this once." onClose={onClose}>
      <div className="flex items-center gap-2">
        <Input
          readOnly
          aria-label="Token"
          className="grow font-mono text-xs"
          value={token}
          onFocus={(event) => event.target.select()}
        />
        <CopyButton text={token} label="Copy the token" />
      </div>
      <Button variant="primary" className="self-end" onClick={onClose}>
        Done
      </Button>
    </Dialog>
  )
}
