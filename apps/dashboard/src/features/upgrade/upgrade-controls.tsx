'use client'
import type { AppStatus, Upgrade } from '@ripstop/core'
import { Pause, Play, SlidersHorizontal, Undo2 } from 'lucide-react'
import { useRouter } from 'next/navigation'
import { useState, type ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { draftOf, PolicyFields, policyOf } from '@/features/deploy/policy-fields'
import { isUpgrading } from '@/lib/cluster'
import { routes } from '@/lib/routes'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function PauseOrResumeButton({ app }: { app: AppStatus }): ReactNode {
  const control = useCommand(trpc.controlUpgrade.mutationOptions(), { hasOwnPage: true })
  const state = app.upgrade?.state
  if (state === 'rollingForward')
    return (
      <ActionButton
        size="sm"
        icon={<Pause />}
        isBusy={control.isPending}
        onClick={() => control.run({ app: app.name, action: 'pause' })}
      >
        Pause
      </ActionButton>
    )
  if (state === 'paused')
    return (
      <ActionButton
        size="sm"
        variant="primary"
        icon={<Play />}
        isBusy={control.isPending}
        onClick={() => control.run({ app: app.name, action: 'resume' })}
      >
        Resume
      </ActionButton>
    )
  return null
}

export function ChangePolicyButton({ app: { upgrade } }: { app: AppStatus }): ReactNode {
  if (upgrade?.state !== 'rollingForward' && upgrade?.state !== 'paused') return null
  return (
    <ActionButton
      size="sm"
      icon={<SlidersHorizontal />}
      onClick={() => openDialog((onClose) => <ChangePolicyDialog upgrade={upgrade} onClose={onClose} />)}
    >
      Change policy…
    </ActionButton>
  )
}

function ChangePolicyDialog({ upgrade, onClose }: { upgrade: Upgrade; onClose: () => void }): ReactNode {
  const control = useCommand(trpc.controlUpgrade.mutationOptions(), { hasOwnPage: true, success: 'Policy changed' })
  const [draft, setDraft] = useState(draftOf(upgrade.policy))
  return (
    <ActionDialog
      title={`Change the policy of the upgrade to ${upgrade.toVersion}`}
      description="It applies at once, and time that has passed still counts. A time left empty stays as it is."
      submitLabel="Change policy"
      onSubmit={() => control.submit({ app: upgrade.app, action: 'update', policy: policyOf(draft) })}
      onClose={onClose}
    >
      <PolicyFields draft={draft} onChange={setDraft} />
    </ActionDialog>
  )
}

/** Undoes the running upgrade, or else the last one. It is absent when there is nothing to go back to. */
export function RollBackButton({ app }: { app: AppStatus }): ReactNode {
  const version = isUpgrading(app.upgrade) ? app.upgrade.fromVersion : app.previousVersion
  if (version === undefined || app.upgrade?.state === 'rollingBack') return null
  return (
    <ActionButton
      size="sm"
      icon={<Undo2 />}
      onClick={() => openDialog((onClose) => <RollBackDialog app={app.name} version={version} onClose={onClose} />)}
    >
      Roll back to {version}
    </ActionButton>
  )
}

function RollBackDialog({ app, version, onClose }: { app: string; version: string; onClose: () => void }): ReactNode {
  const router = useRouter()
  const control = useCommand(trpc.controlUpgrade.mutationOptions(), { hasOwnPage: true })
  return (
    <ActionDialog
      title={`Roll ${app} back to ${version}`}
      description="Each upgrade domain returns to that version in turn. State is kept as it is now, so the older code must be able to read it."
      submitLabel="Roll back"
      onSubmit={() => control.submit({ app, action: 'rollback' }).then(() => router.push(routes.upgrade({ app })))}
      onClose={onClose}
    />
  )
}
