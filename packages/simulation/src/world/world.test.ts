import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { Owner } from './scheduler.js'
import { START_TIME, World } from './world.js'

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1)
const text = (bytes) => bytes && Buffer.from(bytes).toString('latin1')

function inWorld(seed, main) {
  const world = new World(seed)
  const owner = new Owner('node-0')
  return world.run(() => main({ world, owner, ...world.environmentOf(owner), medium: world.diskOf('node-0') }))
}

describe('time and chance', () => {
  test('timers, Date and promise chains run in virtual order', async () => {
    const seen = await inWorld(1, async () => {
      const order = []
      setTimeout(() => order.push('late'), 86_400_000)
      clearTimeout(setTimeout(() => order.push('cancelled'), 5))
      const chain = async () => {
        for (let hop = 0; hop < 50; hop++) await Promise.resolve()
        await new Promise((resolve) => process.nextTick(resolve))
        order.push('chain')
      }
      setTimeout(() => void chain(), 10)
      setTimeout(() => order.push('next'), 10)
      const interval = setInterval(() => order.push('tick'), 400)
      const signal = AbortSignal.timeout(900)
      await delay(1_000)
      clearInterval(interval)
      await promisify(setTimeout)(86_400_000)
      return { order, isAborted: signal.aborted, date: new Date(), monotonic: performance.now() }
    })
    expect(seen).toEqual({
      order: ['chain', 'next', 'tick', 'tick', 'late'],
      isAborted: true,
      date: new Date(START_TIME + 86_401_000),
      monotonic: 86_401_000,
    })
  })

  test('the seed decides chance, also when simulations overlap, and the globals come back', async () => {
    const before = [Date, Date.now, setTimeout, Math.random, fetch, performance.now, Date.prototype.constructor]
    const draw = (seed) =>
      inWorld(seed, async () => {
        for (let step = 0; step < 2_000; step++) await delay(Math.random() * 10)
        return [Math.random(), crypto.randomUUID(), randomUUID(), Date.now()]
      })
    const [first, other, again] = await Promise.all([draw(1), draw(2), draw(1)])
    expect(again).toEqual(first)
    expect(other).not.toEqual(first)
    expect([Date, Date.now, setTimeout, Math.random, fetch, performance.now, Date.prototype.constructor]).toEqual(
      before,
    )
  })

  test('time stands still outside', async () => {
    await inWorld(1, async ({ world }) => {
      setInterval(() => {}, 1)
      expect(await world.scheduler.outside(() => delay(20, 'real'))).toBe('real')
      expect(Date.now()).toBe(START_TIME)
    })
  })

  test('an error that nothing catches ends the run', async () => {
    const throwing = () => {
      throw new Error('lost')
    }
    await expect(inWorld(1, () => (setTimeout(throwing, 1), delay(10)))).rejects.toThrow('lost')
    await expect(inWorld(1, () => (void delay(1).then(throwing), delay(10)))).rejects.toThrow('lost')
    await expect(inWorld(1, () => new Promise(() => {}))).rejects.toThrow('waits for something')
  })

  test('a paused owner runs its tasks late and in order, and a dead one never', async () => {
    await inWorld(1, async ({ world, owner, clock }) => {
      const ran = []
      for (const at of [20, 10, 200]) clock.setTimer(at, () => ran.push([at, clock.monotonic()]))
      world.scheduler.pause(owner)
      await delay(100)
      world.scheduler.resume(owner)
      await delay(1)
      owner.isDead = true
      await delay(500)
      expect(ran).toEqual([
        [10, 100],
        [20, 100],
      ])
    })
  })
})

describe('the disk', () => {
  const afterPowerLoss = async (prepare, read) => {
    const outcomes = new Set()
    for (const seed of seeds(150)) {
      await inWorld(seed, async ({ disk, medium }) => {
        await prepare(disk, medium)
        medium.losePower()
        medium.isPowered = true
        outcomes.add(await read(disk))
      })
    }
    return outcomes
  }
  const durableFile = async (disk, path, content) => {
    const file = await disk.open(path)
    await file.writeAndSync(0, Buffer.from(content))
    await disk.syncFolder('a')
    return file
  }

  test('power loss keeps what was synced, and drops, tears or reorders the rest', async () => {
    const outcomes = await afterPowerLoss(
      async (disk) => {
        const file = await durableFile(disk, 'a/f', 'safe')
        await file.write(4, Buffer.from('11'))
        await file.write(6, Buffer.from('22'))
      },
      async (disk) => text(await disk.readFile('a/f')),
    )
    expect([...outcomes].filter((content) => !content.startsWith('safe'))).toEqual([])
    expect([...outcomes]).toEqual(expect.arrayContaining(['safe', 'safe1', 'safe11', 'safe1122', 'safe\0\x0022']))
  })

  test('a creation or a rename needs a sync of its folder', async () => {
    const prepare = (isSynced) => async (disk) => {
      await durableFile(disk, 'a/f', 'old')
      await (await disk.open('a/draft')).writeAndSync(0, Buffer.from('new'))
      await disk.rename('a/draft', 'a/f')
      if (isSynced) await disk.syncFolder('a')
    }
    const read = async (disk) => `${text(await disk.readFile('a/f'))} ${(await disk.list('a')).sort()}`
    expect(await afterPowerLoss(prepare(false), read)).toEqual(new Set(['old f', 'old draft,f', 'new f']))
    expect(await afterPowerLoss(prepare(true), read)).toEqual(new Set(['new f']))
  })

  test('what a failed sync missed can be read, but a later sync does not save it', async () => {
    const outcomes = await afterPowerLoss(
      async (disk, medium) => {
        const file = await durableFile(disk, 'a/f', 'old')
        medium.willFailSync = true
        await expect(file.writeAndSync(0, Buffer.from('new'))).rejects.toMatchObject({ code: 'EIO' })
        await file.writeAndSync(3, Buffer.alloc(0))
        expect(text(await file.read(0, 10))).toBe('new')
      },
      async (disk) => text(await disk.readFile('a/f')),
    )
    expect(outcomes).toContain('old')
  })

  test('a full disk takes overwrites only, and zeros take no memory', async () => {
    await inWorld(1, async ({ disk, medium }) => {
      const file = await durableFile(disk, 'a/f', 'abc')
      await file.truncate(2 ** 34)
      medium.isFull = true
      await file.writeAndSync(1, Buffer.from('X'))
      await expect(file.write(2 ** 34, Buffer.from('more'))).rejects.toMatchObject({ code: 'ENOSPC' })
      await expect(disk.open('a/g')).rejects.toMatchObject({ code: 'ENOSPC' })
      expect(text(await file.read(0, 4))).toBe('aXc\0')
      expect(medium.files()).toEqual([{ path: 'a/f', size: 2 ** 34, usedSize: 3 }])
    })
  })
})

test('the network keeps order in calm weather, and loses, repeats and reorders in bad', async () => {
  const received = (weather) =>
    inWorld(1, async ({ world, network }) => {
      const numbers = []
      world.network.weather = weather
      network.attach('b', (_, { number }) => numbers.push(number))
      const endpoint = network.attach('a', () => {})
      for (const number of seeds(200)) endpoint.send('b', { type: 'test', number })
      expect(numbers).toEqual([])
      await delay(1_000)
      return numbers
    })
  expect(await received({})).toEqual(seeds(200))
  const stormy = await received({ lossShare: 0.1, repeatShare: 0.1, lateShare: 0.1 })
  expect(new Set(stormy).size).toBeLessThan(200)
  expect(new Set(stormy).size).toBeLessThan(stormy.length)
  expect([...new Set(stormy)]).not.toEqual([...new Set(stormy)].sort((a, b) => a - b))
})
