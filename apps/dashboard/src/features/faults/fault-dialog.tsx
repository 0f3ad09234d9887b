'use client'
import type { RouterInputs } from '@ripstop/control/types'
import { useQuery } from '@tanstack/react-query'
import { Fragment, useState, type ReactNode } from 'react'
import { LinkedText } from '@/components/message'
import { NodeSelect, PartitionSelect } from '@/components/pickers'
import { roleLabel } from '@/components/status'
import { ActionDialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { CheckboxGroup, DurationInput, Field, Input, Select } from '@/components/ui/form'
import type { MenuAction } from '@/components/ui/menu'
import { Notice } from '@/components/ui/states'
import { findPartition } from '@/lib/cluster'
import { parseDuration } from '@/lib/format'
import { useCluster } from '@/live/status'
import { errorCode, trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { buildFault, FAULT_KINDS, type FaultDraft, type FaultField, type InjectableKind } from './fault-kinds'

type Target = Partial<Pick<FaultDraft, 'node' | 'partition'>>

export function openFaultDialog(kind: InjectableKind, target: Target = {}): void {
  openDialog((onClose) => <FaultDialog kind={kind} target={target} onClose={onClose} />)
}

/** Makes menu entries for faults, or `false` for a kind that this cluster cannot inject. */
export function useFaultAction(): (kind: InjectableKind, target: Target) => MenuAction | false {
  const { data: kinds } = useQuery(trpc.faultKinds.queryOptions(undefined, { staleTime: Infinity }))
  return (kind, target) =>
    kinds?.includes(kind) === true && {
      label: `${FAULT_KINDS[kind].title}…`,
      isDanger: true,
      onSelect: () => openFaultDialog(kind, target),
    }
}

function FaultDialog({
  kind,
  target,
  onClose,
}: {
  kind: InjectableKind
  target: Target
  onClose: () => void
}): ReactNode {
  const status = useCluster()
  const inject = useCommand(trpc.injectFault.mutationOptions())
  const [draft, setDraft] = useState<FaultDraft>({
    node: '',
    nodes: [],
    partition: '',
    delay: '100ms',
    percent: '10',
    extent: 'full',
    ...target,
  })
  const [duration, setDuration] = useState('')
  const change = (changes: Partial<FaultDraft>): void => setDraft({ ...draft, ...changes })
  const { title, effect, fields } = FAULT_KINDS[kind]
  const located = findPartition(status, draft.partition)

  async function submit(): Promise<void> {
    const input = { fault: buildFault(kind, draft), durationMs: parseDuration(duration) }
    try {
      await inject.submit(input)
    } catch (error) {
      // Only the engine knows whether a fault would destroy data just now, and which.
      if (errorCode(error) !== 'conflict') throw error
      const name = draft.partition || draft.node || kind
      openDialog((close) => (
        <ConfirmDestruction
          title={title}
          name={name}
          input={input}
          warning={(error as Error).message}
          onClose={close}
        />
      ))
    }
  }

  const controls: Record<FaultField, ReactNode> = {
    node: (
      <Field label="Node">
        <NodeSelect required placeholder="Choose a node" value={draft.node} onChange={(node) => change({ node })} />
      </Field>
    ),
    nodeOrAll: (
      <Field label="Node">
        <NodeSelect placeholder="Every node" value={draft.node} onChange={(node) => change({ node })} />
      </Field>
    ),
    nodes: (
      <CheckboxGroup
        label="Nodes to cut off"
        options={status.nodes.map((node) => node.name)}
        value={draft.nodes}
        onChange={(nodes) => change({ nodes })}
      />
    ),
    partition: (
      <Field label="Partition">
        <PartitionSelect
          required
          placeholder="Choose a partition"
          value={draft.partition}
          onChange={(partition) => change({ partition, node: '' })}
        />
      </Field>
    ),
    replica: (
      <Field label="Replica">
        <Select
          required
          placeholder="Choose a replica"
          value={draft.node}
          onChange={(node) => change({ node })}
          options={
            located?.partition.replicas.map(({ node, role }) => ({
              value: node,
              label: `${node} (${roleLabel(role, located.service.kind === 'stateless').toLowerCase()})`,
            })) ?? []
          }
        />
      </Field>
    ),
    delay: (
      <Field label="Delay">
        <DurationInput required value={draft.delay} onChange={(delay) => change({ delay })} />
      </Field>
    ),
    share: (
      <Field label="Messages lost (%)">
        <Input
          required
          type="number"
          min={0}
          max={100}
          step="any"
          value={draft.percent}
          onChange={(event) => change({ percent: event.target.value })}
        />
      </Field>
    ),
    extent: (
      <Field label="Copies to erase">
        <Select
          value={draft.extent}
          onChange={(extent) => change({ extent })}
          options={[
            { value: 'full', label: 'All of them' },
            { value: 'partial', label: 'A majority' },
          ]}
        />
      </Field>
    ),
    duration: (
      <Field label="Duration" hint="Such as 30s or 5m. Left empty, it lasts until you heal it.">
        <DurationInput placeholder="Until healed" value={duration} onChange={setDuration} />
      </Field>
    ),
  }

  return (
    <ActionDialog
      title={title}
      description={effect}
      submitLabel={title}
      isDanger={kind !== 'start-node'}
      isDisabled={fields.includes('nodes') && draft.nodes.length === 0}
      onSubmit={submit}
      onClose={onClose}
    >
      {fields.map((field) => (
        <Fragment key={field}>{controls[field]}</Fragment>
      ))}
    </ActionDialog>
  )
}

function ConfirmDestruction({
  title,
  name,
  input,
  warning,
  onClose,
}: {
  title: string
  name: string
  input: RouterInputs['injectFault']
  warning: string
  onClose: () => void
}): ReactNode {
  const inject = useCommand(trpc.injectFault.mutationOptions())
  return (
    <ActionDialog
      title="This destroys data"
      submitLabel={title}
      typeToConfirm={name}
      onSubmit={() => inject.submit({ ...input, isConfirmed: true })}
      onClose={onClose}
    >
      <Notice tone="error">
        <LinkedText text={warning} />
      </Notice>
    </ActionDialog>
  )
}
