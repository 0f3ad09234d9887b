import { once } from 'node:events'
import { createServer } from 'node:http'
import { setImmediate, setTimeout as delay } from 'node:timers/promises'
import { io } from 'socket.io-client'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { OriginGuard } from '../access/origin.js'
import { Streams } from './streams.js'

let server, streams, partitions, status, clients

beforeEach(async () => {
  partitions = Array.from({ length: 1_000 }, (_, index) => ({
    id: `a/S/${index}`,
    epoch: 1,
    replicas: [{ node: 'n', sequence: 1, lag: 0 }],
  }))
  status = vi.fn(async () => structuredClone({ apps: [{ name: 'a', services: [{ name: 'S', partitions }] }] }))
  server = createServer()
  const access = { identify: async () => ({ token: { scope: 'read' } }) }
  streams = new Streams(server, { status }, new OriginGuard('127.0.0.1', undefined), access)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  clients = []
})
afterEach(() => {
  for (const client of clients) client.close()
  streams.close()
  server.close()
})

async function watch(...topics) {
  const socket = io(`http://127.0.0.1:${server.address().port}`, { transports: ['websocket'], forceNew: true })
  clients.push(socket)
  const heard = []
  socket.onAny((name, frame) => heard.push({ name, frame }))
  for (const topic of topics) await socket.emitWithAck('subscribe', topic)
  return { socket, heard, of: (wanted) => heard.filter(({ name }) => name === wanted).map(({ frame }) => frame) }
}

const partitionsOf = (frame) => frame.status.apps[0].services[0].partitions

test('a socket hears only its topics, and a status that nobody watches is not read', async () => {
  const { heard } = await watch('logs')
  streams.status.refresh()
  streams.publish('events', { events: [] })
  streams.publish('logs', { logs: [], dropped: 1 })
  await expect.poll(() => heard).toEqual([{ name: 'logs', frame: { logs: [], dropped: 1, sequence: 1 } }])
  expect(status).not.toHaveBeenCalled()
})

test('status comes whole to a newcomer and when partitions come or go, and otherwise as changes', async () => {
  const first = await watch('status')
  await expect.poll(() => first.of('status')[0]).toMatchObject({ isPartial: false })
  partitions[7].epoch = 2
  const second = await watch('status')
  await expect.poll(() => first.of('status').slice(1).flatMap(partitionsOf)).toEqual([partitions[7]])
  await expect.poll(() => second.of('status').map(partitionsOf)[0]).toEqual(partitions)

  partitions.pop()
  streams.status.refresh()
  await expect
    .poll(() =>
      first
        .of('status')
        .filter(({ isPartial }) => !isPartial)
        .map((frame) => partitionsOf(frame).length),
    )
    .toEqual([1_000, 999])
})

test('a partition in which only the log moved is sent as its progress alone', async () => {
  const { of } = await watch('status')
  await expect.poll(() => of('status').length).toBeGreaterThan(0)
  Object.assign(partitions[4].replicas[0], { sequence: 9, lag: 2 })
  streams.status.refresh()
  await expect.poll(() => of('status')[1]?.progress).toEqual({ 'a/S/4': [[9, 2]] })
  expect(partitionsOf(of('status')[1])).toEqual([])
})

test('watchers hear when the engine goes and comes back', async () => {
  status.mockRejectedValueOnce(new Error('restarting'))
  const { of } = await watch('status')
  await expect
    .poll(() => of('engine'), { timeout: 10_000 })
    .toEqual([{ isAvailable: false, reason: 'restarting' }, { isAvailable: true }])
})

test('a socket that stops reading is skipped without slowing others, and is brought up to date afterwards', async () => {
  const [stalled, reading] = [await watch('events', 'status'), await watch('events')]
  await expect.poll(() => stalled.of('status').length).toBeGreaterThan(0)
  const wire = stalled.socket.io.engine.transport.ws
  wire.pause()
  const frames = 600
  for (let sent = 1; sent <= frames; sent++) {
    streams.publish('events', { events: [{ message: 'x'.repeat(100_000) }] })
    while (reading.heard.length < sent) await setImmediate()
  }
  partitions[3].epoch = 5
  streams.status.refresh()
  await delay(100)
  wire.resume()

  await expect.poll(() => stalled.of('resync'), { timeout: 10_000 }).toEqual(['events'])
  expect(stalled.of('events').length).toBeLessThan(frames / 2)
  expect(reading.of('events').map(({ sequence }) => sequence)).toEqual(Array.from({ length: frames }, (_, n) => n + 1))
  const lastWhole = () => partitionsOf(stalled.of('status').findLast(({ isPartial }) => !isPartial))
  await expect.poll(lastWhole, { timeout: 10_000 }).toEqual(partitions)
})
