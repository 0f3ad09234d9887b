import { describe } from 'vitest'
import { counterApp } from './counter-app.js'
import { until } from './harness.js'
import { progress, test } from './scenario.js'

const RUNAWAYS = [
  ['exits', 'process.exit(7)', /process\.exit\(7\) was called/],
  ['spins', 'for (;;);', /An app spun/],
  ['blocks', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)', /An app spun/],
] as const

// The neighbour's load keeps requests waiting on sockets at the moment that the engine's thread is ended.
describe.concurrent('the process outlives a method that', () => {
  test.for(RUNAWAYS)('%s', async ([, onAdd, reason], { startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 8, isRetrying: true, pauseMs: 20 })
    await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0', { onAdd })), '--name', 'runaway')
    await expect(cluster.post('runaway/services/Tally/add', [1, 'a'])).rejects.toThrow('fetch failed')
    await progress(load)
    expect(cluster.output).toMatch(reason)
    expect(await load.finish()).toEqual([])
  })

  test('fills the memory without a pause', async ({ startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 8, isRetrying: true }, { flags: ['--max-heap', '256'] })
    // It stops growing at 400 MB, so that it cannot harm the machine if nothing stops it.
    const onAdd = 'for (const all = []; ; ) if (all.length < 400) all.push(Buffer.alloc(1e6, 1))'
    await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0', { onAdd })), '--name', 'runaway')
    await expect(cluster.post('runaway/services/Tally/add', [1, 'a'])).rejects.toThrow('fetch failed')
    await progress(load)
    expect(cluster.output).toContain("An app ran out of the engine's 256 MB of memory")
    expect(await load.finish()).toEqual([])
  })

  test('makes much garbage without a pause, and lets it finish', async ({ start, expect }) => {
    const cluster = await start({ flags: ['--max-heap', '256'] })
    const hold = 'const held = Array.from({ length: 140 }, () => Buffer.alloc(1e6, 1))'
    const onAdd = `${hold}; for (const end = Date.now() + 3000; Date.now() < end; ) held[0] = Buffer.alloc(2e7, 1)`
    await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0', { onAdd })))
    await cluster.post('counts/services/Tally/add', [0, 'a'])
    expect(cluster.output).not.toContain('engine is restarting')
  })

  // With no load: Node ends the thread by itself here, and may abort the process if a request is waiting just then.
  test('exhausts a small heap at once', async ({ start, expect }) => {
    const cluster = await start({ flags: ['--max-heap', '128'] })
    const onAdd = 'if (by > 5) for (const all = []; ; ) all.push({ by, more: [by] })'
    await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0', { onAdd })))
    const add = (by: number) => cluster.post('counts/services/Tally/add', [by, 'a'])
    await add(5)
    await expect(add(6)).rejects.toThrow('fetch failed')
    await until(async () => (await add(0)).body === 5, 'the count to be back')
    expect(cluster.output).toContain('128 MB of memory (--max-heap)')
  })
})
