'use client'
import type { AppStatus } from '@ripstop/core'
import { useQuery } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import { Field, Input, Select } from '@/components/ui/form'
import { Code } from '@/components/ui/layout'
import { formatBytes } from '@/lib/format'
import { MAX_BUNDLE_BYTES } from '@/lib/platform'
import { trpc } from '@/live/trpc'
import type { DeploySource } from './deploy-source'

const UPLOAD = ':upload'
const CURRENT = ':current'

interface SourceFieldsProps {
  /** Without an app to upgrade, the only source is a bundle. */
  app?: AppStatus
  source: DeploySource | undefined
  onChange: (source: DeploySource | undefined) => void
}

export function SourceFields({ app, source, onChange }: SourceFieldsProps): ReactNode {
  const { data: catalog = [] } = useQuery(trpc.samples.queryOptions())
  const [fileError, setFileError] = useState<string>()
  const samples = catalog.filter((sample) => sample.app === app?.name)
  const choice = source?.kind === 'sample' ? source.id : source?.kind === 'current' ? CURRENT : UPLOAD

  function choose(id: string): void {
    setFileError(undefined)
    onChange(id === UPLOAD ? undefined : id === CURRENT ? { kind: 'current' } : { kind: 'sample', id })
  }

  async function read(file: File | undefined): Promise<void> {
    onChange(undefined)
    setFileError(undefined)
    if (!file) return
    if (file.size > MAX_BUNDLE_BYTES)
      return setFileError(
        `That file is ${formatBytes(file.size)}. Use "ripstop deploy" for a bundle over ${formatBytes(MAX_BUNDLE_BYTES)}.`,
      )
    onChange({ kind: 'bundle', text: await file.text(), pickedAt: Date.now() })
  }

  return (
    <>
      {app && (
        <Field label="Code" hint={samples.find(({ id }) => id === choice)?.description}>
          <Select
            value={choice}
            onChange={choose}
            options={[
              { value: UPLOAD, label: 'Upload a bundle' },
              { value: CURRENT, label: `Keep ${app.version}, and change parameters or secrets` },
              ...samples.map(({ id, version }) => ({ value: id, label: `Sample ${version}` })),
            ]}
          />
        </Field>
      )}
      {choice === UPLOAD && (
        <Field
          label="Bundle"
          error={fileError}
          hint={
            <>
              The file that <Code>ripstop pack</Code> writes.
            </>
          }
        >
          <Input
            type="file"
            className="h-auto border-dashed p-2 file:mr-3 file:cursor-pointer file:rounded file:bg-sunken file:px-2.5 file:py-1 file:font-medium"
            onChange={(event) => read(event.target.files?.[0]).catch((error: Error) => setFileError(error.message))}
          />
        </Field>
      )}
    </>
  )
}
