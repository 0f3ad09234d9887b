'use client'
import type { RouterInputs } from '@ripstop/control/types'
import type { ServiceStatus } from '@ripstop/core'
import { useState, type ReactNode } from 'react'
import { ActionDialog } from '@/components/ui/dialog'
import { Checkbox, Field, Input, Textarea } from '@/components/ui/form'
import { parseJsonObject } from '@/lib/json-field'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'

const ON_EVERY_NODE = -1

type Constraint = NonNullable<RouterInputs['updateService']['placement']>[string]

export function ScaleDialog({
  app,
  service,
  onClose,
}: {
  app: string
  service: ServiceStatus
  onClose: () => void
}): ReactNode {
  const update = useCommand(trpc.updateService.mutationOptions())
  const [target, setTarget] = useState(String(service.replicas.target))
  const [min, setMin] = useState(String(service.replicas.min))
  const [isOnEveryNode, setOnEveryNode] = useState(service.instances === ON_EVERY_NODE)
  const [instances, setInstances] = useState(String(Math.max(1, service.instances)))
  const [placement, setPlacement] = useState(
    Object.keys(service.placement).length === 0 ? '' : JSON.stringify(service.placement, null, 2),
  )
  const isStateless = service.kind === 'stateless'

  const submit = (): Promise<unknown> =>
    update.submit({
      app,
      service: service.name,
      placement: parseJsonObject<Constraint>('Placement', placement),
      ...(isStateless
        ? { instances: isOnEveryNode ? ON_EVERY_NODE : Number(instances) }
        : { replicas: { target: Number(target), min: Number(min) } }),
    })

  return (
    <ActionDialog
      title={`Scale ${service.name}`}
      description="The change is made live, one replica at a time."
      submitLabel="Apply"
      onSubmit={submit}
      onClose={onClose}
    >
      {isStateless ? (
        <div className="grid grid-cols-2 items-end gap-4">
          <Field label="Instances">
            <Input
              required
              type="number"
              min={1}
              disabled={isOnEveryNode}
              value={instances}
              onChange={(event) => setInstances(event.target.value)}
            />
          </Field>
          <Checkbox checked={isOnEveryNode} onChange={setOnEveryNode}>
            One on each node
          </Checkbox>
        </div>
      ) : (
        <div className="grid grid-cols-2 gap-4">
          <Field label="Target replicas" hint="Copies of each partition.">
            <Input required type="number" min={1} value={target} onChange={(event) => setTarget(event.target.value)} />
          </Field>
          <Field label="Minimum replicas" hint="The set never shrinks below this.">
            <Input
              required
              type="number"
              min={1}
              max={target}
              value={min}
              onChange={(event) => setMin(event.target.value)}
            />
          </Field>
        </div>
      )}
      <Field label="Placement" hint="Node properties that must all match, as JSON. Left empty, any node will do.">
        <Textarea
          placeholder='{ "name": { "not": "node-0" } }'
          value={placement}
          onChange={(event) => setPlacement(event.target.value)}
        />
      </Field>
    </ActionDialog>
  )
}
