'use client'
import type { PartitionStatus } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { Checkbox, Field, Select } from '@/components/ui/form'
import { Notice } from '@/components/ui/states'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function MoveReplicaDialog({
  partition,
  from,
  isPrimary,
  onClose,
}: {
  partition: PartitionStatus
  from: string
  isPrimary: boolean
  onClose: () => void
}): ReactNode {
  const movePrimary = useCommand(trpc.movePrimary.mutationOptions())
  const moveSecondary = useCommand(trpc.moveSecondary.mutationOptions())
  const [node, setNode] = useState('')
  const [isIgnoring, setIsIgnoring] = useState(false)
  const holdsReplica = (name: string): boolean => partition.replicas.some((replica) => replica.node === name)
  const options = useCluster()
    .nodes.filter(
      ({ name, status, activation }) =>
        status === 'up' && activation === 'active' && name !== from && (isPrimary || !holdsReplica(name)),
    )
    .map(({ name, faultDomain }) => ({
      value: name,
      label: `${name} in fault domain ${faultDomain}${holdsReplica(name) ? ', which has a secondary' : ''}`,
    }))
  const move = { partition: partition.id, to: node || undefined, ignoreConstraints: node !== '' && isIgnoring }
  return (
    <ActionDialog
      title={`Move the ${isPrimary ? 'primary' : 'secondary'} off ${from}`}
      description={
        isPrimary
          ? 'Running calls finish first, and new ones are held until the new primary serves.'
          : 'A new copy is built before this one is dropped.'
      }
      submitLabel="Move"
      onSubmit={() => (isPrimary ? movePrimary.submit(move) : moveSecondary.submit({ ...move, from }))}
      onClose={onClose}
    >
      <Field label="To">
        <Select placeholder="The best node" value={node} options={options} onChange={setNode} />
      </Field>
      <Checkbox checked={node !== '' && isIgnoring} disabled={node === ''} onChange={setIsIgnoring}>
        Ignore the service’s placement constraints, until balancing moves it back
      </Checkbox>
    </ActionDialog>
  )
}

export function RecoverButton({ partition }: { partition: string }): ReactNode {
  return (
    <ActionButton
      size="sm"
      variant="danger"
      onClick={() => openDialog((onClose) => <RecoverDialog partition={partition} onClose={onClose} />)}
    >
      Recover with data loss…
    </ActionButton>
  )
}

function RecoverDialog({ partition, onClose }: { partition: string; onClose: () => void }): ReactNode {
  const recover = useCommand(trpc.recoverPartition.mutationOptions())
  return (
    <ActionDialog
      title={`Recover ${partition}`}
      description="The partition gives up on its missing replicas, goes on with the best copy left, and runs its onDataLoss hook."
      submitLabel="Recover"
      typeToConfirm={partition}
      onSubmit={() => recover.submit({ partition })}
      onClose={onClose}
    >
      <Notice tone="error">
        Acknowledged writes to {partition} that only the missing replicas hold are lost for good. Bring those replicas
        back instead, if you can.
      </Notice>
    </ActionDialog>
  )
}
