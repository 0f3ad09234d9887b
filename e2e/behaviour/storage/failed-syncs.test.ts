import { sleep } from '@ripstop/core'
import { expect, test } from 'vitest'
import { DiskJournal } from '../../../packages/engine/src/storage/journal.js'
import { journalRecord, RecordType } from '../../../packages/engine/src/storage/records.js'
import { Owner } from '../../../packages/simulation/src/world/scheduler.js'
import { World } from '../../../packages/simulation/src/world/world.js'
import { range } from '../collections/scripts.js'

const NEVER = new Promise(() => {})

/** One life of a node's journal. `wrap` changes each file that it opens. */
async function startJournal(world, wrap = (file) => file) {
  const { disk, clock } = world.environmentOf(new Owner('node'))
  const [replayed, failures, acknowledged] = [[], [], []]
  const journal = new DiskJournal({ ...disk, open: (path) => disk.open(path).then(wrap) }, clock, 2 ** 16, {
    replay: ({ sequence }) => replayed.push(sequence),
    reset: () => replayed.splice(0),
    suspectAll: () => [],
    fail: (error) => failures.push(error),
  })
  const damage = await journal.recover()
  const write = async (sequence, bytes = 700) => {
    journal.append(journalRecord(RecordType.entry, 1, new Uint8Array(bytes).fill(7), 1, sequence))
    journal.afterSync(() => acknowledged.push(sequence))
    await sleep(clock, 10)
  }
  return { replayed, failures, acknowledged, damage, write }
}

async function inWorlds(scenario) {
  for (const seed of range(40)) {
    const world = new World(seed)
    await world.run(() => scenario(world, world.diskOf('node')))
  }
}

function cutPower(medium) {
  medium.losePower()
  medium.isPowered = true
}

test.each([[[]], [[3]]])(
  'what a node recovers after a kill at a failed sync outlasts a power loss (then: %j)',
  (later) =>
    inWorlds(async (world, medium) => {
      const killedAtFailure = (file) => ({
        ...file,
        writeAndSync: (...write) => file.writeAndSync(...write).catch(() => NEVER),
      })
      const first = await startJournal(world, killedAtFailure)
      await first.write(1)
      medium.willFailSync = true
      await first.write(2)

      const second = await startJournal(world)
      expect(second.replayed).toEqual([1, 2])
      for (const sequence of later) await second.write(sequence)
      cutPower(medium)
      expect(await startJournal(world)).toMatchObject({ damage: undefined, replayed: [1, 2, ...later] })
    }),
)

test('a power loss during recovery keeps what was acknowledged', () =>
  inWorlds(async (world, medium) => {
    await (await startJournal(world)).write(1)
    const dieInSync = (file) => ({ ...file, writeAndSync: (...write) => file.write(...write).then(() => NEVER) })
    void startJournal(world, dieInSync)
    await sleep(world.clock, 10)
    cutPower(medium)
    expect((await startJournal(world)).replayed).toEqual([1])
  }))

test("a frame is not acknowledged when the sync of its file's growth is the first to hear of a failure", () =>
  inWorlds(async (world) => {
    let failedWrites = 0
    // Linux tells each open file once that a write has failed, whichever sync asks first.
    const tellOnce = (file) => {
      let told = failedWrites
      const writeAndSync = async (position, bytes) => {
        await file.writeAndSync(position, bytes)
        if (bytes[0] !== 0) await sleep(world.clock, 2)
        if (told === failedWrites) return
        told = failedWrites
        throw Object.assign(new Error('No space left'), { code: 'ENOSPC' })
      }
      return { ...file, writeAndSync }
    }
    const { write, acknowledged, failures } = await startJournal(world, tellOnce)
    failedWrites++
    await write(1, 3_000)
    expect([acknowledged, failures.length]).toEqual([[], 1])
  }))
