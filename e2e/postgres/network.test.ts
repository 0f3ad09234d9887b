import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { type AddressInfo, connect, createServer } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { InProcessNetwork } from '../../packages/host/src/environment/network.js'
import { isAnswering, PeerNetwork } from '@ripstop/postgres'
import { until } from '../process/harness.js'

const KEY = randomBytes(32)
const HOST = '127.0.0.1'

function cluster() {
  const ports = new Map<string, number>()
  const state = { manager: 'a' }
  const addressOf = (name: string) =>
    ports.has(name) ? { name, incarnation: 1, host: HOST, port: ports.get(name)! } : undefined
  async function start(name: string, { key = KEY, isListening = true } = {}) {
    const network = new PeerNetwork(name, new InProcessNetwork(), { addressOf, manager: () => state.manager })
    onTestFinished(() => network.close())
    network.useKey(key)
    if (isListening) ports.set(name, await network.listen(HOST, 0))
    const attach = (address: string) => {
      const inbox: [from: string, message: any][] = []
      const endpoint = network.attach(address, (from, message) => inbox.push([from, message]))
      return { inbox, send: (to: string, message: any) => endpoint.send(to, message) }
    }
    return { ...attach(name), attach, network }
  }
  return { ports, state, addressOf, start }
}

test('messages keep their types, and short ones overtake a long one', async () => {
  const { start } = cluster()
  const [a, b] = [await start('a'), await start('b')]
  const long = { type: 'long', bytes: randomBytes(20 * 2 ** 20) }
  const short = { type: 'short', change: ['table', 'key', undefined], at: -Infinity, text: '\0☃', none: null }
  a.send('b', long)
  a.send('b', long)
  a.send('b', short)
  await until(() => b.inbox.length === 2, 'both messages')
  expect(b.inbox[0]).toStrictEqual(['a', short])
  expect(long.bytes.equals(b.inbox[1]![1].bytes)).toBe(true)
})

test('a secret that starts with a byte order mark keeps it', async () => {
  const { start } = cluster()
  const [a, b] = [await start('a'), await start('b')]
  const plan = { type: 'plan', secret: `\uFEFF${'x'.repeat(100)}`, removed: [undefined] }
  a.send('b', plan)
  expect(await until(() => b.inbox[0], 'the plan')).toEqual(['a', plan])
})

test('`manager` follows the lease, and a process that does not listen is answered', async () => {
  const { start, state } = cluster()
  const managers = [(await start('a')).attach('manager'), (await start('b')).attach('manager')]
  const control = (await start('control', { isListening: false })).attach('gateway@control')
  for (const [index, manager] of managers.entries()) {
    state.manager = 'ab'[index]!
    control.send('manager', { type: 'question' })
    const [from] = await until(() => manager.inbox[0], 'the question')
    manager.send(from, { type: 'answer', index })
    await until(() => control.inbox[index], 'the answer')
  }
  expect(managers.map(({ inbox }) => inbox.length)).toEqual([1, 1])
})

test('a node that comes back on another port is found again', async () => {
  const { start } = cluster()
  const a = await start('a')
  for (let life = 0; life < 2; life++) {
    const b = await start('b')
    await until(() => (a.send('b', { type: 'hello' }), b.inbox[0]), 'a message')
    b.network.close()
  }
})

test('nothing passes in the clear, and nothing passes without the key', async () => {
  const { start, ports, addressOf } = cluster()
  const b = await start('b')
  const target = ports.get('b')!
  const seen: Buffer[] = []
  const tap = createServer((socket) => {
    const onward = connect(target, HOST).on('error', () => socket.destroy())
    socket.on('error', () => onward.destroy()).on('data', (bytes) => seen.push(bytes))
    socket.pipe(onward).pipe(socket)
  }).listen(0, HOST)
  onTestFinished(() => void tap.close())
  await once(tap, 'listening')
  ports.set('b', (tap.address() as AddressInfo).port)

  const wrongKey = randomBytes(32)
  const stranger = await start('stranger', { key: wrongKey })
  stranger.send('b', { type: 'forged' })
  expect(await isAnswering(addressOf('b')!, wrongKey)).toBe(false)
  expect(await isAnswering(addressOf('b')!, KEY)).toBe(true)
  ;(await start('a')).send('b', { type: 'confidential' })
  await until(() => b.inbox[0], 'the message')
  expect(b.inbox).toEqual([['a', { type: 'confidential' }]])
  expect(Buffer.concat(seen).includes('confidential')).toBe(false)
})
