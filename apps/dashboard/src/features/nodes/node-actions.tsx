'use client'
import type { NodeStatus, ParameterValue } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { ActionDialog } from '@/components/ui/dialog'
import { openDialog } from '@/components/ui/dialog-host'
import { Field, Input, Textarea } from '@/components/ui/form'
import { ActionMenu } from '@/components/ui/menu'
import { useFaultAction } from '@/features/faults/fault-dialog'
import { plural } from '@/lib/format'
import { parseJsonObject } from '@/lib/json-field'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

/** Brings a node that is down back: by healing the fault that holds it down, else by starting it. */
export function ReviveNodeButton({ node, isNamed }: { node: string; isNamed?: boolean }): ReactNode {
  const { faults, mode } = useCluster()
  const heal = useCommand(trpc.healFaults.mutationOptions())
  const inject = useCommand(trpc.injectFault.mutationOptions())
  const cutOff = faults.find(
    ({ fault }) =>
      (fault.kind === 'isolate-node' && fault.node === node) ||
      (fault.kind === 'network-partition' && fault.nodes.includes(node)),
  )
  const isStopped = faults.some(({ fault }) => fault.kind === 'stop-node' && fault.node === node)
  // Elsewhere a node is a process on its own machine, which only its operator can start.
  if (mode !== 'embedded' && !cutOff && !isStopped) return null
  const revive = (): void =>
    cutOff ? heal.run({ id: cutOff.id }) : inject.run({ fault: { kind: 'start-node', node } })
  return (
    <ActionButton size="sm" variant="primary" isBusy={heal.isPending || inject.isPending} onClick={revive}>
      {cutOff ? 'Reconnect' : 'Start'}
      {isNamed && ` ${node}`}
    </ActionButton>
  )
}

export function NodeActions({ node }: { node: NodeStatus }): ReactNode {
  const drain = useCommand(trpc.drainNode.mutationOptions())
  const activate = useCommand(trpc.activateNode.mutationOptions())
  const faultAction = useFaultAction()
  const target = { node: node.name }
  const isUp = node.status === 'up'
  return (
    <div className="flex items-center justify-end gap-1">
      {!isUp ? (
        <ReviveNodeButton node={node.name} />
      ) : node.activation === 'active' ? (
        <ActionButton
          size="sm"
          title="Move its primaries to other nodes, failing no call"
          isBusy={drain.isPending}
          onClick={() => drain.run(target)}
        >
          Drain
        </ActionButton>
      ) : (
        <ActionButton size="sm" variant="primary" isBusy={activate.isPending} onClick={() => activate.run(target)}>
          Activate
        </ActionButton>
      )}
      <ActionMenu
        label={`More actions for ${node.name}`}
        actions={[
          node.activation === 'active' && {
            label: 'Pause: place nothing new here',
            onSelect: () => drain.run({ ...target, intent: 'pause' }),
          },
          node.intent === 'pause' && { label: 'Drain: move its primaries away', onSelect: () => drain.run(target) },
          node.activation !== 'removing' &&
            node.intent !== 'remove-data' && {
              label: 'Empty: move every replica away',
              onSelect: () => drain.run({ ...target, intent: 'remove-data' }),
            },
          isUp && faultAction('stop-node', target),
          isUp && faultAction('restart-node', target),
          isUp && faultAction('isolate-node', target),
          isUp && faultAction('slow-disk', target),
          {
            label: 'Remove node…',
            isDanger: true,
            onSelect: () => openDialog((onClose) => <RemoveNodeDialog node={node} onClose={onClose} />),
          },
        ]}
      />
    </div>
  )
}

function RemoveNodeDialog({ node, onClose }: { node: NodeStatus; onClose: () => void }): ReactNode {
  const remove = useCommand(trpc.removeNode.mutationOptions())
  return (
    <ActionDialog
      title={`Remove ${node.name}`}
      description={`It holds ${plural(node.replicas, 'replica')}. They are first rebuilt on other nodes, and then the node leaves the cluster for good.`}
      submitLabel="Remove node"
      typeToConfirm={node.name}
      onSubmit={() => remove.submit({ node: node.name })}
      onClose={onClose}
    />
  )
}

export function AddNodeDialog({ onClose }: { onClose: () => void }): ReactNode {
  const add = useCommand(trpc.addNode.mutationOptions())
  const [faultDomain, setFaultDomain] = useState('')
  const [upgradeDomain, setUpgradeDomain] = useState('')
  const [properties, setProperties] = useState('')
  const [capacities, setCapacities] = useState('')
  const submit = (): Promise<unknown> =>
    add.submit({
      faultDomain: faultDomain.trim() || undefined,
      upgradeDomain: upgradeDomain.trim() || undefined,
      properties: parseJsonObject<ParameterValue>('Properties', properties),
      capacities: parseJsonObject<number>('Capacities', capacities),
    })
  return (
    <ActionDialog
      title="Add a node"
      description="It starts empty, and balancing moves replicas onto it."
      submitLabel="Add node"
      onSubmit={submit}
      onClose={onClose}
    >
      <div className="grid grid-cols-2 gap-4">
        <Field label="Fault domain">
          <Input placeholder="Automatic" value={faultDomain} onChange={(event) => setFaultDomain(event.target.value)} />
        </Field>
        <Field label="Upgrade domain">
          <Input
            placeholder="Automatic"
            value={upgradeDomain}
            onChange={(event) => setUpgradeDomain(event.target.value)}
          />
        </Field>
      </div>
      <Field label="Properties" hint="A JSON object, which the placement of a service can match.">
        <Textarea
          placeholder='{ "ssd": true }'
          value={properties}
          onChange={(event) => setProperties(event.target.value)}
        />
      </Field>
      <Field label="Capacities" hint="A JSON object. The loads of its replicas never add up to more.">
        <Input
          placeholder='{ "memoryMb": 4096 }'
          value={capacities}
          onChange={(event) => setCapacities(event.target.value)}
        />
      </Field>
    </ActionDialog>
  )
}
