import { join } from 'node:path'
import { until } from '../../process/harness.js'
import { test } from '../../process/scenario.js'

// Node fires a timeout of over 24.8 days at once, which a virtual clock would never show.
const ALARMS = `
import { defineActor, defineApp } from 'ripstop'
const YEAR_MS = 365 * 24 * 3_600_000
const ring = (ctx, name) => ctx.state.update('rung', (rung) => [...rung, name])
const Alarm = defineActor({
  name: 'Alarm',
  partitions: 1,
  state: { rung: [] },
  methods: {
    arm(ctx) {
      ctx.timers.set('far', { dueMs: YEAR_MS }, (later) => ring(later, 'far timer'))
      ctx.reminders.set('far', { dueMs: 30 * YEAR_MS })
      ctx.reminders.set('now', { dueMs: 0, periodMs: YEAR_MS })
      ctx.reminders.set('soon', { dueMs: 300 })
    },
    keep: (ctx) => ctx.state.set('\\0', [5n, -0, '\\ud800', new Map([[new Date(0), new Uint8Array([0])]])]),
    read: (ctx) => ({ id: ctx.id, rung: ctx.state.get('rung'), reminders: ctx.reminders.list().map(({ name }) => name) }),
  },
  onReminder: (ctx, { name }) => ring(ctx, name),
})
export default defineApp({ name: 'clock', version: '1', actors: [Alarm] })`

test('on the real clock, far schedules wait, and an odd actor outlasts a kill and a move to a new cluster', async ({
  start,
  expect,
}) => {
  const id = '\ufeff<b>a/b?%\0😀'
  const call = async (cluster, method) =>
    (await cluster.post(`clock/actors/Alarm/${encodeURIComponent(id)}/${method}`)).body
  const stored = (cluster) => cluster.mustRun('inspect', 'clock/Alarm/0', 'actors', '--export')
  const expected = { id, rung: ['now', 'soon'], reminders: ['far', 'now'] }
  const first = await start()
  await first.mustRun('deploy', first.writeApp(ALARMS))
  await call(first, 'keep')
  await call(first, 'arm')
  await until(async () => (await call(first, 'read')).rung.includes('soon'), 'the last reminder')
  const exported = await stored(first)
  await first.restart()
  expect(await call(first, 'read')).toEqual(expected)

  const backup = join(first.folder, 'backup')
  await first.mustRun('backup', 'clock', '--to', backup)
  const second = await start()
  await second.mustRun('restore', 'clock', '--from', backup)
  expect(await call(second, 'read')).toEqual(expected)
  expect(await stored(second)).toBe(exported)
  expect(exported.trim().split('\n')).toHaveLength(3)
})
