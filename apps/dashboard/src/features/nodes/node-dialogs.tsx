'use client'
import type { NodeStatus, ParameterValue } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { ActionDialog } from '@/components/ui/dialog'
import { Field, Input, Textarea } from '@/components/ui/form'
import { plural } from '@/lib/format'
import { parseJsonObject } from '@/lib/json-field'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

export function RemoveNodeDialog({ node, onClose }: { node: NodeStatus; onClose: () => void }): ReactNode {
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
