import { checkActorId, encodePart, partitionCount, RipstopError, type ActorId, type Key } from '@ripstop/core'
import { refuseUnknown, type ClusterMap } from '../membership/cluster-map.js'
import { partitionId, type AppRecord, type ServiceRecord } from '../membership/records.js'
import { locateActor, locateKey } from './partitioning.js'

export interface Target {
  service: ServiceRecord
  methods: Set<string>
  partitionIds: string[]
}

export interface Address {
  app: string
  kind: 'actor' | 'service'
  target: string
  key?: Key
  partitionIndex?: number
}

export interface Destination {
  target: Target
  partition: string
  /** The actor's id, encoded. */
  actor?: string
}

/** Stands in a call's method to delete the actor. Only the router can put it there. */
export const DELETE_ACTOR = '\0delete'

const targetsOfApp = new WeakMap<AppRecord, Map<string, Target>>()

export function findTarget(map: ClusterMap, appName: string, kind: Address['kind'], name: string): Target {
  const app = map.requireApp(appName)
  let targets = targetsOfApp.get(app)
  if (!targets) {
    const awake = app.services.filter(({ isDormant }) => !isDormant)
    targetsOfApp.set(app, (targets = new Map(awake.map((service) => [service.name, compile(appName, service)]))))
  }
  const target =
    targets.get(name) ??
    refuseUnknown(`${kind === 'actor' ? 'actor type' : 'service'} in ${appName}`, name, targets.keys())
  if ((target.service.kind === 'actor') === (kind === 'actor')) return target
  throw new RipstopError(
    'notFound',
    `${name} is ${kind === 'actor' ? 'a service, not an actor type' : 'an actor type, not a service'}`,
  )
}

/** Without `method`, only the address is checked. */
export function findDestination(
  map: ClusterMap,
  { app, kind, target: name, key, partitionIndex }: Address,
  method?: string,
): Destination {
  const target = findTarget(map, app, kind, name)
  if (method !== undefined && !target.methods.has(method)) refuseUnknown(`method of ${name}`, method, target.methods)
  if (kind === 'actor') {
    checkActorId(key)
    return {
      target,
      partition: target.partitionIds[locateActor(target.service, key)] as string,
      actor: encodePart(key),
    }
  }
  const index = partitionIndex ?? locateKey(target.service, key)
  const partition = target.partitionIds[index] ?? refuseUnknown(`partition of ${name}`, String(index), [])
  return { target, partition, actor: undefined }
}

export function parseActorId(text: string, kind: 'string' | 'int64' | undefined): ActorId {
  if (kind !== 'int64') return text
  if (/^-?\d{1,19}$/.test(text.trim())) return BigInt(text.trim())
  throw new RipstopError('invalidArgument', `The actor id ${JSON.stringify(text.slice(0, 60))} is not an int64`)
}

function compile(app: string, service: ServiceRecord): Target {
  const partitionIds = Array.from({ length: partitionCount(service.partitions) }, (_, index) =>
    partitionId(app, service.name, index),
  )
  return { service, methods: new Set(service.methods), partitionIds }
}
