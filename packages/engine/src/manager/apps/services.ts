import { isDeepStrictEqual } from 'node:util'
import { partitionCount, RipstopError, type Amounts, type AppManifest, type ServiceManifest } from '@ripstop/core'
import { partitionId, type AppRecord, type PartitionRecord, type ServiceRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'
import { amountOf } from '../partitions/room.js'
import { satisfies } from '../view.js'
import { planRoom } from './room-plan.js'

const KINDS = { stateless: 'a stateless service', stateful: 'a stateful service', actor: 'an actor type' }
/** What an operator may change while the app runs. */
const LIVE_SETTINGS = ['replicas', 'instances', 'placement'] as const

function named<Service extends ServiceManifest>(services: Service[], name: string): Service | undefined {
  return services.find((service) => service.name === name)
}

/** An upgrade never deletes state, or leaves it where no key finds it. */
export function checkKeepsState(app: AppRecord, next: AppManifest): void {
  for (const old of app.services) {
    const service = named(next.services, old.name)
    let problem: string | undefined
    if (!service)
      problem = old.kind === 'stateless' || old.isDormant ? undefined : `drops ${old.name}, whose state would be lost`
    else if (service.kind !== old.kind)
      problem = `turns ${old.name} from ${KINDS[old.kind]} into ${KINDS[service.kind]}`
    else if (!isDeepStrictEqual(service.partitions, old.partitions)) problem = `changes the partitions of ${old.name}`
    else if (service.persisted !== old.persisted) problem = `changes whether ${old.name} is persisted`
    if (!problem) continue
    const wayOut = `Keep ${old.name} as it is and add a new one under another name, or remove the app first`
    throw new RipstopError('conflict', `Version ${next.version} ${problem}. ${wayOut}`)
  }
}

/** A placement that a version brings must fit some node, or its service could run nowhere. */
export function checkPlaceable({ map }: ManagerContext, current: AppManifest | undefined, next: AppManifest): void {
  for (const { name, placement } of next.services) {
    if (isDeepStrictEqual(placement, named(current?.services ?? [], name)?.placement)) continue
    if ([...map.nodes.values()].some((node) => satisfies(node, placement))) continue
    const problem = `No node meets the placement of ${name}, ${JSON.stringify(placement)}`
    throw new RipstopError('conflict', `${problem}. Add such a node first, or change the placement`)
  }
}

function greaterLoad(a: Amounts | undefined, b: Amounts | undefined): Amounts | undefined {
  const names = Object.keys({ ...a, ...b })
  return (a ?? b) && Object.fromEntries(names.map((name) => [name, Math.max(amountOf(a, name), amountOf(b, name))]))
}

/** While two versions run, callers may ask for what either has, and a replica has room for either. */
export function servicesDuring(current: ServiceRecord[], other: AppManifest): ServiceRecord[] {
  const merged = current.map((service) => {
    const twin = named(other.services, service.name)
    return twin
      ? {
          ...service,
          isDormant: false,
          methods: [...new Set([...service.methods, ...twin.methods])],
          load: greaterLoad(service.load, twin.load),
        }
      : service
  })
  const added = other.services.filter(({ name }) => !named(current, name))
  return [...merged, ...added.map((service) => ({ ...service, isDormant: false }))]
}

/** Once `winner` runs everywhere. An operator's setting stays, unless `winner` itself changes it from `basis`. */
export function servicesAfter(current: ServiceRecord[], winner: AppManifest, basis: AppManifest): ServiceRecord[] {
  const awake = winner.services.map((service): ServiceRecord => {
    const [live, before] = [named(current, service.name), named(basis.services, service.name)]
    const kept = LIVE_SETTINGS.filter((setting) => live && isDeepStrictEqual(before?.[setting], service[setting]))
    return { ...service, ...Object.fromEntries(kept.map((setting) => [setting, live?.[setting]])), isDormant: false }
  })
  const dormant = current.filter(({ name, kind }) => kind !== 'stateless' && !named(winner.services, name))
  return [...awake, ...dormant.map((service) => ({ ...service, isDormant: true }))]
}

/** Stores the app, and gives it exactly the partitions that its services call for. */
export function putApp(
  context: ManagerContext,
  app: AppRecord,
  initial: (partition: string) => Partial<PartitionRecord> = () => ({}),
): void {
  const { records, map } = context
  records.put('apps', app.name, app)
  for (const { id, service } of map.partitionsOf(app.name)) {
    if (!named(app.services, service)) records.put('partitions', id, undefined)
  }
  const plan = planRoom(context, app.name, app.services)
  for (const { name: service, kind, partitions } of app.services) {
    for (let index = 0; index < partitionCount(partitions); index++) {
      const id = partitionId(app.name, service, index)
      if (map.partitions.has(id)) continue
      const place = { id, uid: records.nextId('partition'), app: app.name, service, index }
      const nodes = typeof plan === 'string' ? [] : (plan.get(id) ?? [])
      const planned = nodes.map((node) => ({ id: records.nextId('replica'), node }))
      records.put('partitions', id, {
        ...place,
        cause: 'a deploy',
        epoch: 0,
        setVersion: 0,
        members: kind === 'stateless' ? planned : [],
        learners: kind === 'stateless' ? [] : planned,
        ...initial(id),
      })
    }
  }
}

/** Deletes every record of the app. Nothing waits for its code. */
export function deleteApp({ records, map }: ManagerContext, name: string): void {
  for (const { id } of map.partitionsOf(name)) records.put('partitions', id, undefined)
  for (const [key, { app }] of map.releases) if (app === name) records.put('releases', key, undefined)
  records.put('apps', name, undefined)
  records.put('history', name, undefined)
}

export function describeChanges(from: AppManifest | undefined, to: AppManifest): string[] {
  const changes = to.services.flatMap((service) => {
    const { name, kind, methods } = service
    const old = from && named(from.services, name)
    const count = partitionCount(service.partitions)
    if (!old) return [`Adds ${name}, ${KINDS[kind]}${count > 1 ? ` with ${count} partitions` : ''}.`]
    return [
      ...methods
        .filter((method) => !old.methods.includes(method))
        .map((method) => `Adds the method ${name}.${method}.`),
      ...old.methods
        .filter((method) => !methods.includes(method))
        .map((method) => `Removes the method ${name}.${method}.`),
      ...[...LIVE_SETTINGS, 'load' as const]
        .filter((setting) => !isDeepStrictEqual(old[setting], service[setting]))
        .map((setting) => `Changes the ${setting} of ${name} to ${JSON.stringify(service[setting] ?? {})}.`),
    ]
  })
  const removed = from?.services.filter(({ name }) => !named(to.services, name)) ?? []
  return [...changes, ...removed.map(({ name }) => `Removes ${name}.`)]
}
