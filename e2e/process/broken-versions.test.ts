import { setTimeout as delay } from 'node:timers/promises'
import { describe, vi } from 'vitest'
import { counterApp } from './counter-app.js'
import type { TestCluster } from './harness.js'
import { progress, settledVersions, test } from './scenario.js'

// Every case runs under the default settings and spends most of its time waiting for them, so all run at once.
vi.setConfig({ maxConcurrency: 10 })

/** What the version does, how, and what the failure must say. */
const BROKEN = [
  ['throws in onOpen', { hooks: `onOpen() { throw new Error('cannot open') },` }, /cannot open/],
  ['throws in run', { hooks: `run() { throw new Error('cannot run') },` }, /cannot run/],
  ['throws in every call', { onAdd: `throw new Error('cannot add')` }, /thr[eo]w/],
  [
    'reports a health error',
    { hooks: `run(ctx) { ctx.health.report({ property: 'cache', state: 'error', description: 'is cold' }) },` },
    /is cold/,
  ],
  ['never opens', { hooks: `onOpen: () => new Promise(() => {}),` }, /onOpen/],
  ['calls process.exit', { hooks: `onOpen() { process.exit(3) },` }, /process\.exit\(3\).*app\.ts:\d+/],
  ['spins', { hooks: `run() { for (;;); },` }, /spun for .* at .*run/],
  ['spins through awaits', { hooks: `async run() { for (;;) await null },` }, /spun for .* at .*run/],
] as const

/** Loads a page and the control plane's API again and again, and lists the times that either did not answer. */
function watchDashboard(cluster: TestCluster): () => Promise<string[]> {
  const silences: string[] = []
  let isWatching = true
  const watching = (async () => {
    for (; isWatching; await delay(1_000)) {
      for (const path of ['/icon.svg', '/api/trpc/status']) {
        const headers = { authorization: `Bearer ${cluster.token}` }
        await fetch(cluster.url + path, { headers, signal: AbortSignal.timeout(30_000) })
          .then(async (response) => {
            const text = await response.text()
            // While the engine is away, the right answer is to say so.
            if (!response.ok && !/engine/.test(text)) silences.push(`${path}: ${response.status} ${text}`)
          })
          .catch((error) => silences.push(`${path}: ${error}`))
      }
    }
  })()
  return async () => {
    isWatching = false
    await watching
    return silences
  }
}

describe.concurrent('a version that', { timeout: 300_000 }, () => {
  test.for(BROKEN)('%s rolls back unaided', async ([, variation, culprit], { startLoaded, expect }) => {
    const { cluster, load } = await startLoaded({ connections: 2, isRetrying: true, pauseMs: 100 })
    const silences = watchDashboard(cluster)

    const deploy = await cluster.cli('deploy', cluster.writeApp(counterApp('2.0.0', variation)))
    expect(deploy).toMatchObject({ code: 1, stderr: expect.stringMatching(culprit) })

    const { version, upgrade } = (await cluster.status()).apps[0]
    expect([version, upgrade.state]).toEqual(['1.0.0', 'rolledBack'])
    // The overall and per-domain deadlines are longer than 90 s, so something quicker must have caught it.
    expect(['healthCheck', 'quarantined']).toContain(upgrade.failure.reason)
    expect(await settledVersions(cluster)).toEqual(['1.0.0'])
    await progress(load, 10)
    expect(await load.finish()).toEqual([])
    expect(await silences()).toEqual([])
  })

  test('ignores cancellation can be upgraded away from', async ({ start, expect }) => {
    const cluster = await start()
    const stubborn = { hooks: `stopTimeoutMs: 2000, run: () => new Promise(() => {}),` }
    await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0', stubborn)))
    await cluster.post('counts/services/Tally/add', [5, 'a'])
    await cluster.mustRun('deploy', cluster.writeApp(counterApp('2.0.0')))
    expect(await settledVersions(cluster)).toEqual(['2.0.0'])
    expect((await cluster.post('counts/services/Tally/add', [0, 'a'])).body).toBe(5)
  })
})
