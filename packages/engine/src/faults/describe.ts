import type { Fault } from '@ripstop/core'

const RULE_EFFECTS = { fail: 'Fail', throttle: 'Throttle', hang: 'Hang', slow: 'Slow down' }

export function describeFault(fault: Fault): string {
  const percent = (share: number): string => `${Math.round(share * 1_000) / 10}%`
  const links = (node: string | undefined): string => (node === undefined ? 'between all nodes' : `to and from ${node}`)
  switch (fault.kind) {
    case 'stop-node':
      return `Stop ${fault.node}`
    case 'start-node':
      return `Start ${fault.node}`
    case 'restart-node':
      return `Restart ${fault.node}`
    case 'isolate-node':
      return `Isolate ${fault.node}`
    case 'restart-replica':
      return `Restart the replica of ${fault.partition} on ${fault.node}`
    case 'remove-replica':
      return `Remove the replica of ${fault.partition} on ${fault.node}`
    case 'quorum-loss':
      return `Take away the quorum of ${fault.partition}`
    case 'data-loss':
      return `Erase ${fault.extent === 'partial' ? 'all copies but one' : 'every copy'} of ${fault.partition}`
    case 'network-delay':
      return `Delay messages ${links(fault.node)} by ${fault.delayMs} ms`
    case 'network-loss':
      return `Lose ${percent(fault.share)} of messages ${links(fault.node)}`
    case 'network-partition':
      return `Cut ${fault.nodes.join(', ')} off from the other nodes`
    case 'slow-disk':
      return `Slow each sync of ${fault.node} by ${fault.delayMs} ms`
    case 'rule': {
      const { app, target, effect, share } = fault
      const what =
        'policy' in target
          ? `attempts under the policy "${target.policy}" of ${app}`
          : `calls to ${app}/${target.service}${target.method === undefined ? '' : `.${target.method}`}`
      return `${RULE_EFFECTS[effect]} ${percent(share)} of ${what}`
    }
  }
}
