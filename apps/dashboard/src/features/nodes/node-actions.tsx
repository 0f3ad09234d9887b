'use client'
import type { NodeStatus } from '@ripstop/core'
import type { ReactNode } from 'react'
import { ActionButton } from '@/components/ui/button'
import { openDialog } from '@/components/ui/dialog-host'
import { Code } from '@/components/ui/layout'
import { ActionMenu } from '@/components/ui/menu'
import { useFaultAction } from '@/features/faults/fault-dialog'
import { useCluster } from '@/live/status'
import { trpc } from '@/live/trpc'
import { useCommand } from '@/live/use-command'
import { RemoveNodeDialog } from './node-dialogs'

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
  if (mode !== 'embedded' && !cutOff && !isStopped) {
    return (
      isNamed && (
        <span className="self-center text-xs text-muted">
          Start <Code>ripstop node</Code> again on the machine of {node}
        </span>
      )
    )
  }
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
            label: 'Pause',
            hint: 'Place nothing new here',
            onSelect: () => drain.run({ ...target, intent: 'pause' }),
          },
          node.intent === 'pause' && {
            label: 'Drain',
            hint: 'Move its primaries away',
            onSelect: () => drain.run(target),
          },
          node.activation !== 'removing' &&
            node.intent !== 'remove-data' && {
              label: 'Empty',
              hint: 'Move every replica away',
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
