import { randomBelow, RECORD, recordKey, zipfian } from '../tools/keys.js'
import { Stage, type Scenario } from '../tools/stage.js'

const CALLERS = 64

/** YCSB's core mixes, on one partition, with 100-byte records and zipfian keys. */
export const ycsb: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const count = 100_000 * options.scale
    await stage.fill(count)
    const store = stage.client.service('Store')
    const draw = zipfian(count)
    const key = (): string => recordKey(draw())
    let inserted = count
    const mixes: [name: string, share: number, common: () => unknown, other: () => unknown][] = [
      ['A, half writes', 0.5, () => store.read(key()), () => store.write(key(), RECORD)],
      ['B, 5% writes', 0.95, () => store.read(key()), () => store.write(key(), RECORD)],
      [
        'E, scans of up to 100',
        0.95,
        () => store.scan(key(), 1 + randomBelow(100)),
        () => store.write(recordKey(inserted++), RECORD),
      ],
      ['F, half read-modify-write', 0.5, () => store.read(key()), () => store.modify(key())],
    ]
    for (const [name, share, common, other] of mixes) {
      await stage.rate(`YCSB ${name}, ${count} records`, CALLERS, () => (Math.random() < share ? common() : other()))
    }
  })

export const transactions: Scenario = (options) =>
  Stage.use(options, async (stage) => {
    const store = stage.client.service('Store')
    await store.writeInRun(1_000)
    options.report('single-key writes from 64 loops in run', await store.writeInRun(options.durationMs), '/s')
    for (const accounts of [10_000 * options.scale, 10]) {
      await stage.rate(`transfers among ${accounts} accounts`, CALLERS, () => {
        const from = randomBelow(accounts)
        return store.transfer(from, (from + 1 + randomBelow(accounts - 1)) % accounts)
      })
    }
    if ((await store.total()) !== 0) throw new Error('The transfers do not add up')
    for (const kind of ['queue', 'concurrentQueue'] as const) {
      await stage.rate(`${kind}, half enqueue and half dequeue`, CALLERS, (loop) =>
        loop % 2 ? store.dequeue(kind) : store.enqueue(kind),
      )
    }
  })
