'use client'
import type { AppStatus } from '@ripstop/core'
import { Pause, Play, Undo2 } from 'lucide-react'
import { useRouter } from 'next/navigation'
import type { ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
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
