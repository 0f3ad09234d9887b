'use client'
import type { DeadLetter } from '@ripstop/core'
import { RotateCw, Trash2 } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { KeyText } from '@/components/key-text'
import { PartitionLink, TextLink } from '@/components/links'
import { ActionButton } from '@/components/ui/button'
import { DetailCard, DetailSection } from '@/components/ui/detail-card'
import { ActionDialog } from '@/components/ui/dialog'
import { Facts } from '@/components/ui/layout'
import { Timestamp } from '@/components/ui/time'
import { ValueTree } from '@/components/value-tree'
import { WireErrorDetail } from '@/components/wire-error'
import { formatDuration } from '@/lib/format'
import { routes } from '@/lib/routes'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function RetryButton({ letter: { partition, id } }: { letter: DeadLetter }): ReactNode {
  const retry = useCommand(trpc.resolveDeadLetter.mutationOptions(), { success: 'Queued for delivery' })
  return (
    <ActionButton
      size="sm"
      icon={<RotateCw />}
      isBusy={retry.isPending}
      onClick={() => retry.run({ partition, id, action: 'retry' })}
    >
      Retry
    </ActionButton>
  )
}

export function LetterDetail({ letter, onClose }: { letter: DeadLetter; onClose: () => void }): ReactNode {
  const { id, partition, kind, target, name, attempts } = letter
  const [isDropping, setDropping] = useState(false)
  const drop = useCommand(trpc.resolveDeadLetter.mutationOptions(), { success: 'Dead letter dropped' })
  const policy = `${kind}s`
  return (
    <DetailCard
      title="Dead letter"
      onClose={onClose}
      actions={
        <>
          <RetryButton letter={letter} />
          <ActionButton size="sm" variant="danger" icon={<Trash2 />} onClick={() => setDropping(true)}>
            Drop
          </ActionButton>
        </>
      }
    >
      <Facts
        items={{
          To: <KeyText text={target} />,
          [kind === 'send' ? 'Method' : 'Reminder']: <KeyText text={name} />,
          'Kept in': <PartitionLink partition={partition} />,
          Policy: <TextLink href={routes.policies({ app: partition.split('/')[0], policy })}>{policy}</TextLink>,
          'Given up': <Timestamp at={letter.at} />,
          Id: <KeyText text={id} />,
        }}
      />
      <DetailSection title={kind === 'send' ? 'Arguments' : 'Payload'}>
        <ValueTree value={letter.data} />
      </DetailSection>
      <DetailSection title="Attempts">
        <ol className="flex flex-col gap-2">
          {attempts.map(({ at, error }, index) => {
            const previous = attempts[index - 1]
            return (
              <li key={index} className="border-l-2 border-error/50 pl-3">
                <p className="text-xs text-muted">
                  <span className="font-medium text-ink">Attempt {index + 1}</span> · <Timestamp at={at} />
                  {previous && ` · ${formatDuration(at - previous.at)} later`}
                </p>
                <WireErrorDetail error={error} app={letter.partition.split('/')[0]} />
              </li>
            )
          })}
        </ol>
      </DetailSection>
      {isDropping && (
        <ActionDialog
          isDanger
          title={`Drop this ${kind}?`}
          description={`${target} will never get ${name}, and its data is deleted. This cannot be undone.`}
          submitLabel="Drop"
          onSubmit={() => drop.submit({ partition, id, action: 'drop' })}
          onClose={() => setDropping(false)}
        />
      )}
    </DetailCard>
  )
}
