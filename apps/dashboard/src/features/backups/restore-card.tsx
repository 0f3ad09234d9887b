'use client'
import type { UploadedBackup } from '@ripstop/control/types'
import { useMutation } from '@tanstack/react-query'
import { ArchiveRestore, Upload } from 'lucide-react'
import { useRef, useState, type DragEvent, type FormEvent, type ReactNode } from 'react'
import { LinkedText } from '@/components/message'
import { ActionButton, Button } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { Field, Input } from '@/components/ui/form'
import { Card, Facts } from '@/components/ui/layout'
import { ErrorNotice, Notice } from '@/components/ui/states'
import { RelativeTime } from '@/components/ui/time'
import { formatBytes, formatDateTime, plural } from '@/lib/format'
import { fetchFileRoute } from '@/live/files'
import { useCluster } from '@/live/status'
import { errorCode, trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

async function uploadBackup(file: File): Promise<UploadedBackup> {
  const response = await fetchFileRoute('/api/backup', { method: 'POST', body: file })
  return (await response.json()) as UploadedBackup
}

export function RestoreCard(): ReactNode {
  const picker = useRef<HTMLInputElement>(null)
  const upload = useMutation({ mutationFn: uploadBackup })

  function take(files: FileList | null): void {
    if (files?.[0]) upload.mutate(files[0])
  }
  function drop(event: DragEvent): void {
    event.preventDefault()
    take(event.dataTransfer.files)
  }

  return (
    <Card title="Restore" description="The whole file is checked first. Nothing changes until you confirm.">
      {upload.data ? (
        <RestoreForm backup={upload.data} filename={upload.variables.name} onDone={upload.reset} />
      ) : (
        <div className="flex flex-col gap-3">
          <div
            className="flex flex-col items-center gap-2 rounded-lg border border-dashed border-line-strong px-4 py-8"
            onDragOver={(event) => event.preventDefault()}
            onDrop={drop}
          >
            <ActionButton icon={<Upload />} isBusy={upload.isPending} onClick={() => picker.current?.click()}>
              {upload.isPending ? 'Checking the backup' : 'Choose a backup'}
            </ActionButton>
            <p className="text-xs text-muted">or drop its .tar file here</p>
            <input
              ref={picker}
              hidden
              type="file"
              aria-label="Backup file"
              onChange={(event) => {
                take(event.target.files)
                // Otherwise choosing the same file again would go unnoticed.
                event.target.value = ''
              }}
            />
          </div>
          {upload.error && (
            <Notice tone="error" title={`${upload.variables.name} cannot be restored`}>
              {upload.error.message}
            </Notice>
          )}
        </div>
      )}
    </Card>
  )
}

function RestoreForm({
  backup,
  filename,
  onDone,
}: {
  backup: UploadedBackup
  filename: string
  onDone: () => void
}): ReactNode {
  const [name, setName] = useState(backup.app)
  const [secrets, setSecrets] = useState<ReadonlyMap<string, string>>(new Map())
  const [error, setError] = useState<Error>()
  const [conflict, setConflict] = useState<string>()
  const restore = useCommand(trpc.restore.mutationOptions())
  const app = name.trim()
  const existing = useCluster().apps.find((each) => each.name === app)
  const input = { upload: backup.upload, app, secrets: Object.fromEntries([...secrets].filter(([, value]) => value)) }

  function submit(event: FormEvent): void {
    event.preventDefault()
    setError(undefined)
    restore.submit(input).then(onDone, (thrown: Error) => {
      if (errorCode(thrown) === 'conflict') setConflict(thrown.message)
      else setError(thrown)
    })
  }

  return (
    <form className="flex flex-col gap-4" onSubmit={submit}>
      <Notice tone="ok" title={`${filename} is whole`} />
      <Facts
        items={{
          App: `${backup.app} ${backup.version}`,
          Taken: (
            <>
              {formatDateTime(backup.takenAt)} (<RelativeTime at={backup.takenAt} />)
            </>
          ),
          State: `${plural(backup.rows, 'row')} in ${plural(backup.partitions, 'partition')}, ${formatBytes(backup.bytes)}`,
        }}
      />
      <Field
        label="Restore as"
        hint={
          existing
            ? `Replaces the code and state of ${app}. Another name restores a copy beside it.`
            : 'Creates this app.'
        }
      >
        <Input required value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      {backup.secretNames.map((secret) => (
        <Field
          key={secret}
          label={`Secret ${secret}`}
          hint={existing?.secretNames.includes(secret) ? 'Leave it empty to keep the current value.' : undefined}
        >
          <Input
            type="password"
            value={secrets.get(secret) ?? ''}
            onChange={(event) => setSecrets(new Map(secrets).set(secret, event.target.value))}
          />
        </Field>
      ))}
      <ErrorNotice error={error} />
      <div className="flex justify-end gap-2">
        <Button onClick={onDone}>Cancel</Button>
        <ActionButton type="submit" variant="primary" icon={<ArchiveRestore />} isBusy={restore.isPending}>
          Restore
        </ActionButton>
      </div>
      {conflict !== undefined && (
        <ActionDialog
          title={`Overwrite ${app}?`}
          description={`All that ${app} has written since ${formatDateTime(backup.takenAt)} will be lost. This cannot be undone.`}
          typeToConfirm={app}
          submitLabel="Overwrite and restore"
          onSubmit={() => restore.submit({ ...input, isForced: true }).then(onDone)}
          onClose={() => setConflict(undefined)}
        >
          <Notice tone="warning">
            <LinkedText text={conflict} app={app} />
          </Notice>
        </ActionDialog>
      )}
    </form>
  )
}
