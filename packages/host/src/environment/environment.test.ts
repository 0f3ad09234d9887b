import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises'
import fc from 'fast-check'
import { afterAll, describe, expect, test } from 'vitest'
import { makeTempFolder, removeFolder } from '../../../../e2e/process/harness.js'
import { createDisk } from './disk.js'
import { InProcessNetwork } from './network.js'
import { filenameOfRelease, releaseIn } from './releases.js'

describe('the disk', () => {
  const root = makeTempFolder()
  afterAll(() => removeFolder(root))
  const disk = createDisk(join(root, 'nodes/node-0'), root)

  test('a file holds what was written, wherever and however', async () => {
    const write = fc.record({
      position: fc.nat(5_000),
      length: fc.constantFrom(1, 700, 300_000),
      method: fc.constantFrom('write', 'writeAndSync'),
    })
    const property = fc.asyncProperty(fc.array(write, { maxLength: 4 }), async (writes) => {
      await disk.remove('log')
      let model = Buffer.alloc(0)
      for (const { position, length, method } of writes) {
        const bytes = randomBytes(length + 3).subarray(3)
        const file = await disk.open('log/a')
        await file[method](position, bytes)
        model = Buffer.concat([model], Math.max(model.length, position + length))
        model.set(bytes, position)
        expect(await file.size()).toBe(model.length)
        expect(model.subarray(1).equals(await file.read(1, model.length + 9))).toBe(true)
        await file.close()
      }
    })
    await fc.assert(property, { seed: 1, numRuns: 15 })
  })

  test('what is missing is no error', async () => {
    expect(await disk.readFile('no/file')).toBeUndefined()
    expect(await disk.list('no')).toEqual([])
    await disk.remove('no')
    await disk.syncFolder('no')
  })

  test('a closed file refuses writes, though its descriptor is in use again', async () => {
    const closed = await disk.open('closed')
    await closed.close()
    const other = await disk.open('other')
    await expect(closed.writeAndSync(0, Uint8Array.of(1))).rejects.toThrow()
    expect(await other.size()).toBe(0)
    await other.close()
  })
})

describe('the network', () => {
  test('delivers the very message, in order, and never inside send', async () => {
    const network = new InProcessNetwork()
    const received = []
    network.attach('b', (from, message) => received.push([from, message]))
    const a = network.attach('a', () => {})
    const messages = [{ type: 'one' }, { type: 'two' }]
    for (const message of messages) a.send('b', message)
    a.send('nobody', { type: 'lost' })
    expect(received).toEqual([])
    await nextTurn()
    expect(received).toEqual(messages.map((message) => ['a', message]))
    expect(received[0][1]).toBe(messages[0])
  })

  test('endless chatter leaves room for timers', async () => {
    const network = new InProcessNetwork()
    let echoes = 0
    const echo = network.attach('echo', (_, message) => {
      if (++echoes < 1e8) echo.send('echo', message)
    })
    echo.send('echo', { type: 'ping' })
    await delay(1)
    echo.detach()
    expect(echoes).toBeGreaterThan(0)
    expect(echoes).toBeLessThan(1e8)
  })

  test('an endpoint that was taken over can neither send nor detach its successor', async () => {
    const network = new InProcessNetwork()
    const received = []
    const old = network.attach('a', () => received.push('by the old one'))
    const current = network.attach('a', (_, { type }) => received.push(type))
    old.send('a', { type: 'stale' })
    old.detach()
    current.send('a', { type: 'fresh' })
    await nextTurn()
    expect(received).toEqual(['fresh'])
  })
})

test("a stack or a script's URL tells the release, and Ripstop's own folder does not", () => {
  expect(releaseIn(`Error\n    at go (/release-12/app.ts:1:2)\n    at /release-3/app.ts:1:1`)).toBe(12)
  expect(releaseIn(`file:///${filenameOfRelease(7)}`)).toBe(7)
  expect(releaseIn('    at run (file:///srv/release-5/ripstop/dist/server/cli.js:1:2)')).toBeUndefined()
})
