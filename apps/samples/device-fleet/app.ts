import { defineActor, defineApp, defineStatefulService, defineStatelessService, type Context } from 'ripstop'

const HEARTBEAT_MS = 3_000
const CHANCE_OF_SILENCE = 0.01
const SILENCE_MS = 30_000

/** Answers "which devices are offline?" without waking a single actor. */
export const OfflineIndex = defineStatefulService({
  name: 'OfflineIndex',
  methods: {
    async add(ctx, device: string, lastSeenAt: Date): Promise<void> {
      const offline = await ctx.state.dictionary<string, Date>('offline')
      await ctx.state.transact((tx) => offline.set(tx, device, lastSeenAt))
    },

    async remove(ctx, device: string): Promise<void> {
      const offline = await ctx.state.dictionary<string, Date>('offline')
      await ctx.state.transact((tx) => offline.delete(tx, device))
    },

    async list(ctx, limit: number = 1_000) {
      const offline = await ctx.state.dictionary<string, Date>('offline')
      return ctx.state.transact(async (tx) => {
        const devices = []
        for await (const [device, lastSeenAt] of offline.entries(tx, { limit })) devices.push({ device, lastSeenAt })
        return devices
      })
    },
  },
})

// A send commits with the state it announces, and arrives once and in order, so the index cannot drift.
export const Device = defineActor({
  name: 'Device',
  state: { battery: 100, lastSeenAt: new Date(0), isOffline: false },
  idleTimeoutMs: 15_000,
  scanIntervalMs: 5_000,
  methods: {
    heartbeat(ctx, battery: number): void {
      if (typeof battery !== 'number' || !(battery >= 0 && battery <= 100)) {
        throw new RangeError('The battery level is a number from 0 to 100')
      }
      ctx.state.set('battery', battery)
      ctx.state.set('lastSeenAt', new Date(ctx.now()))
      // Setting it again replaces it, so it fires only after a silence.
      ctx.reminders.set('offline', { dueMs: Number(ctx.app.parameters.offlineAfterMs) })
      if (!ctx.state.get('isOffline')) return
      ctx.state.set('isOffline', false)
      ctx.send(OfflineIndex).remove(String(ctx.id))
      ctx.emit('online')
    },

    status: (ctx) => ({
      battery: ctx.state.get('battery'),
      lastSeenAt: ctx.state.get('lastSeenAt'),
      isOffline: ctx.state.get('isOffline'),
    }),
  },
  onReminder(ctx) {
    ctx.state.set('isOffline', true)
    ctx.send(OfflineIndex).add(String(ctx.id), ctx.state.get('lastSeenAt'))
    ctx.emit('offline')
  },
})

const Simulator = defineStatelessService({
  name: 'Simulator',
  instances: 1,
  run: (ctx) =>
    Promise.all(
      Array.from({ length: Number(ctx.app.parameters.devices) }, (_, index) =>
        playDevice(ctx, `device-${String(index).padStart(3, '0')}`),
      ),
    ),
})

/** Sends heartbeats, and now and then falls silent for a while. */
async function playDevice(ctx: Context, id: string): Promise<void> {
  await ctx.sleep(Math.random() * HEARTBEAT_MS)
  for (let battery = 100; !ctx.signal.aborted; battery = battery > 5 ? battery - 1 : 100) {
    await ctx
      .actor(Device, id)
      .heartbeat(battery)
      .catch((error: Error) => ctx.signal.aborted || ctx.log.warn(`A heartbeat of ${id} failed: ${error.message}`))
    await ctx.sleep(Math.random() < CHANCE_OF_SILENCE ? SILENCE_MS : HEARTBEAT_MS)
  }
}

export default defineApp({
  name: 'fleet',
  version: '1.0.0',
  parameters: { devices: 50, offlineAfterMs: 10_000 },
  actors: [Device],
  services: [OfflineIndex, Simulator],
})
