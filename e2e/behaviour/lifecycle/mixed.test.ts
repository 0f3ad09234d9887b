import { seededRandom } from '@ripstop/core'
import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { Load, nodesOf, shop, TALLY, versionsOf } from '../cluster/shop.js'
import { forever, pause } from './transcript.js'

const FRONT = 'shop/Front/0'

/** Hooks that are slow, throw or hang at random, and that note each rule of the lifecycle that the runtime breaks. */
function unrulyHooks(random, world) {
  const misbehave = () => {
    const roll = world.isCalm ? 1 : random()
    if (roll < 0.03) throw new Error('On purpose')
    return pause(roll < 0.06 ? 4_000 : 100 * random())
  }
  const step = async (object, name, rule = true) => {
    const { ended, busy, isCrashed } = object
    if (!isCrashed() && (!rule || ended || busy))
      world.broken.push(`${name} on ${object.place}: ${JSON.stringify(object)}`)
    object.busy = name
    try {
      await misbehave()
    } finally {
      object.busy = undefined
    }
  }
  const turn = (object, name, isOpen) => {
    const isChange = (object[name] ?? false) !== isOpen
    object[name] = isOpen
    return step(object, `${isOpen ? 'open' : 'close'} ${name}`, isChange)
  }
  const listener = (object, name) => ({
    name,
    listenOnSecondary: name === 'reads',
    create: () => ({
      open: () => turn(object, name, true).then(() => name),
      close: () => turn(object, name, false),
      abort: () => (object[name] = false),
    }),
  })
  const hooks = {
    stopTimeoutMs: 2_000,
    create({ partition, node }) {
      const place = `${partition.id}@${node}`
      const life = world.lives.get(node)
      const last = world.objects.get(place)
      if (last && !last.ended && !last.isCrashed())
        world.broken.push(`Two objects on ${place}: ${JSON.stringify(last)}`)
      const object = { place, isCrashed: () => world.lives.get(node) !== life }
      world.objects.set(place, object)
      return object
    },
    listeners: ({ locals }) => ['writes', 'reads'].map((name) => listener(locals, name)),
    onOpen: ({ locals }) => step(locals, 'onOpen'),
    async onClose({ locals }) {
      await step(locals, 'onClose', !locals.reads && !locals.writes)
      locals.ended ??= 'closed'
    },
    onAbort: ({ locals }) => (locals.ended = 'aborted'),
    async run({ locals, sleep }) {
      if (!locals.isCrashed() && (locals.isRunning || !locals.writes || locals.ended))
        world.broken.push(`run on ${locals.place}`)
      locals.isRunning = true
      await sleep(random() < 0.1 ? 500 : 1e9).catch(() => !world.isCalm && random() < 0.1 && forever())
      locals.isRunning = false
      await misbehave()
    },
  }
  const NEXT_ROLES = {
    undefined: ['primary', 'idleSecondary', 'none'],
    idleSecondary: ['activeSecondary', 'primary', 'none'],
    activeSecondary: ['primary', 'none'],
    primary: ['activeSecondary', 'none'],
  }
  function onChangeRole({ locals }, role) {
    const isAllowed =
      NEXT_ROLES[locals.role]?.includes(role) && (role === 'primary' || !(locals.isRunning || locals.writes))
    const done = step(locals, role, isAllowed === true)
    locals.role = role
    return done
  }
  return { front: { ...hooks, instances: 2 }, tally: { ...hooks, onChangeRole }, counter: {} }
}

test.each([1, 2, 25, 53])(
  'with unruly hooks and random commands (seed %i), the rules hold and all settles',
  async (seed) => {
    const random = seededRandom(seed)
    const pick = (items) => items[Math.floor(random() * items.length)]
    const world = { isCalm: true, broken: [], objects: new Map(), lives: new Map() }
    const options = unrulyHooks(random, world)
    await simulate({ app: shop('0', options), seed }, async (cluster) => {
      const { api } = cluster
      const app = 'shop'
      const fault = (fault, durationMs) => api.injectFault({ fault, durationMs })
      const holder = async (partition) => pick(await nodesOf(cluster, partition))
      const commands = [
        (node) => api.movePrimary({ partition: TALLY, to: pick([node, undefined]) }),
        async () => api.moveSecondary({ partition: TALLY, from: await holder(TALLY) }),
        (node) => api.drainNode({ node }),
        (node) => api.activateNode({ node }),
        () => api.updateService({ app, service: 'Tally', replicas: { target: pick([2, 3, 5]), min: 2 } }),
        () => api.updateService({ app, service: 'Front', instances: pick([1, 3, -1]) }),
        async (_, round) =>
          api.deploy({
            bundle: await cluster.bundle(shop(`${round}`, options)),
            policy: { mode: pick(['auto', 'monitored']), stableMs: 300 },
          }),
        () => api.controlUpgrade({ app, action: pick(['pause', 'resume', 'rollback']) }),
        ...['restart-replica', 'remove-replica'].map((kind) => async (node) => {
          const partition = pick([TALLY, FRONT])
          return fault({ kind, partition, node: (await holder(partition)) ?? node })
        }),
        (node) => fault({ kind: 'isolate-node', node }, 4_000 * random()),
        (node, round) => {
          world.lives.set(node, round)
          return fault({ kind: 'restart-node', node })
        },
        () => fault({ kind: 'quorum-loss', partition: TALLY }, 2_000 * random()),
      ]
      const load = new Load(cluster, ['Tally', 'Front', 'Counter'], 300)
      world.isCalm = false
      for (let round = 1; round <= 50; round++) {
        await pick(commands)(pick(cluster.nodes), round).catch((error) =>
          expect(error.code, error.message).toMatch(/^(conflict|invalidOperation|notFound)$/),
        )
        await cluster.sleep(pick([0, 20, 300, 2_000]))
      }
      world.isCalm = true
      await cluster.wait(api.healFaults({}))
      for (const node of cluster.nodes) await api.activateNode({ node })
      const [upgrade] = await api.upgrades({ app })
      if (upgrade && upgrade.endedAt === undefined) await cluster.wait(api.controlUpgrade({ app, action: 'rollback' }))
      await cluster.settle({ timeoutMs: 30_000 })
      await load.finish()
      expect(world.broken).toEqual([])
      expect(await versionsOf(cluster)).toHaveLength(1)
    })
  },
)
