import type { StoredEvent } from '@ripstop/control/types'

type EventType = StoredEvent['type']

const GROUP_OF_TYPE: Record<EventType, string> = {
  app: 'deployments',
  upgrade: 'deployments',
  role: 'roles',
  reconfiguration: 'roles',
  hookStarted: 'hooks',
  hookEnded: 'hooks',
  cancellation: 'hooks',
  node: 'nodes',
  nodeDown: 'nodes',
  nodeUp: 'nodes',
  engineStarted: 'nodes',
  storage: 'storage',
  health: 'health',
  fault: 'faults',
  chaos: 'faults',
  breaker: 'policies',
  policy: 'policies',
  deadLetter: 'policies',
  deadlock: 'deadlocks',
}

const TYPES = Object.keys(GROUP_OF_TYPE) as EventType[]

export const EVENT_GROUPS: string[] = [...new Set(Object.values(GROUP_OF_TYPE))]

export function typesInGroup(group: string | undefined): EventType[] | undefined {
  return group && EVENT_GROUPS.includes(group) ? TYPES.filter((type) => GROUP_OF_TYPE[type] === group) : undefined
}

/** Everything but the steps of single replicas, which the timeline shows better. */
export const NOTABLE_TYPES: EventType[] = TYPES.filter((type) => GROUP_OF_TYPE[type] !== 'hooks' && type !== 'role')
