'use client'
import { Plus, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { Button } from '@/components/ui/button'
import { Input } from '@/components/ui/form'

export interface SecretDraft {
  name: string
  value: string
}

export function secretsOf(drafts: SecretDraft[]): Record<string, string> | undefined {
  const filled = drafts.filter(({ name, value }) => name.trim() !== '' && value !== '')
  return filled.length === 0 ? undefined : Object.fromEntries(filled.map(({ name, value }) => [name.trim(), value]))
}

export function SecretFields({
  drafts,
  onChange,
}: {
  drafts: SecretDraft[]
  onChange: (drafts: SecretDraft[]) => void
}): ReactNode {
  return (
    <div className="flex flex-col items-start gap-2">
      {drafts.map((draft, index) => (
        <div key={index} className="flex w-full items-center gap-2">
          <Input
            required
            aria-label={`Name of secret ${index + 1}`}
            pattern=".*\S.*"
            placeholder="Name"
            className="flex-1"
            value={draft.name}
            onChange={(event) => onChange(drafts.with(index, { ...draft, name: event.target.value }))}
          />
          <Input
            required
            type="password"
            autoComplete="new-password"
            aria-label={`Value of secret ${index + 1}`}
            placeholder="Value"
            className="flex-1"
            value={draft.value}
            onChange={(event) => onChange(drafts.with(index, { ...draft, value: event.target.value }))}
          />
          <Button
            variant="ghost"
            size="icon"
            aria-label={`Leave out secret ${index + 1}`}
            icon={<X />}
            onClick={() => onChange(drafts.toSpliced(index, 1))}
          />
        </div>
      ))}
      <Button
        size="sm"
        variant="ghost"
        className="-ml-2"
        icon={<Plus />}
        onClick={() => onChange([...drafts, { name: '', value: '' }])}
      >
        Set a secret
      </Button>
    </div>
  )
}
