import type { SimulatedCluster } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { Cell, expectFailure, onStage, PARTITION, range, script } from './stage.js'

async function linesOf(cluster: SimulatedCluster): Promise<string[]> {
  await cluster.sleep(2_000)
  return cluster.logs.map(({ level, message }) => `${level} ${message}`)
}

test('a refused call is logged once a second, and a throw of the same method does not hide it', () =>
  onStage(async ({ cluster, turn }) => {
    await expect(turn('a', () => Promise.reject(new Error('Broken')))).rejects.toThrow('Broken')
    const fault = { kind: 'rule', app: 'lab', target: { service: 'Cell' }, effect: 'fail', share: 1 } as const
    await cluster.wait(cluster.api.injectFault({ fault }))
    await cluster.sleep(300)
    const call = { app: 'lab', target: 'Cell', id: 'a', method: 'run' }
    await Promise.all(range(5).map(() => cluster.api.call(call)))
    expect(await linesOf(cluster)).toEqual([
      'warn Cell.run threw: Broken',
      'warn The platform threw unavailable for Cell.run: An injected fault failed this call',
    ])
  }))

test('a call that passes its deadline in the queue is logged with what it waited for', () =>
  onStage(async ({ cluster, turn }) => {
    const slow = turn('a', (ctx) => ctx.sleep(3_000))
    await expectFailure(cluster.actor(Cell, 'a', { timeoutMs: 500 }).count(), 'unavailable')
    await slow
    expect(await linesOf(cluster)).toEqual([
      expect.stringMatching(/^warn The platform threw unavailable for Cell.count: .* the turn of Cell "a".run to end/),
    ])
  }))

test('a call that never reaches a primary is logged under the partition that it waited for', () =>
  onStage(async ({ cluster }) => {
    await cluster.wait(cluster.api.injectFault({ fault: { kind: 'quorum-loss', partition: PARTITION } }))
    await cluster.sleep(1_000)
    await expectFailure(cluster.actor(Cell, 'a', { timeoutMs: 500 }).count(), 'unavailable')
    expect(await linesOf(cluster)).toEqual([
      expect.stringMatching(/^warn The platform threw unavailable for Cell.count: .* lab\/Cell\/0 to have a primary/),
    ])
    expect(cluster.logs).toMatchObject([{ app: 'lab', partition: PARTITION }])
  }))

test('a send that throws is logged with its stack, though its retry succeeds', () =>
  onStage(async ({ cluster, turn }) => {
    let attempts = 0
    const failOnce = script(() => (++attempts === 1 ? Promise.reject(new Error('Not yet')) : undefined))
    await turn('a', (ctx) => ctx.send(Cell, 'b').run(failOnce))
    expect(await linesOf(cluster)).toContain('warn Cell.run threw in a send: Not yet')
    expect([attempts, cluster.logs[0]?.data]).toEqual([2, expect.stringContaining('error-log.test.ts')])
  }))
