import { httpListener } from 'ripstop'
import { expect, onTestFinished, test, vi } from 'vitest'

async function open(handler, options) {
  const listener = httpListener(handler, options)
  onTestFinished(() => listener.abort())
  return { listener, address: await listener.open() }
}

/** A handler that answers only when the test lets it. */
function held() {
  let arrive
  const arrived = new Promise((resolve) => (arrive = resolve))
  return { arrived, handler: (_, response) => arrive(response) }
}

test('each listener gets a free port on loopback, and a port that is taken fails the open', async () => {
  const [first, second] = await Promise.all(['a', 'b'].map((text) => open((_, response) => response.end(text))))
  expect(first.address).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/)
  expect([await (await fetch(first.address)).text(), await (await fetch(second.address)).text()]).toEqual(['a', 'b'])
  await expect(open(() => {}, { port: Number(new URL(first.address).port) })).rejects.toThrow('EADDRINUSE')
})

test('a handler that throws gives 500 and is logged', async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {})
  onTestFinished(() => logged.mockRestore())
  const error = new Error('no')
  const { address } = await open(() => Promise.reject(error))
  expect((await fetch(address)).status).toBe(500)
  expect(logged).toHaveBeenCalledWith(error)
})

test('close lets a running request finish', async () => {
  const { arrived, handler } = held()
  const { listener, address } = await open(handler)
  const reply = fetch(address)
  const response = await arrived
  const closed = listener.close()
  response.end('late')
  expect(await (await reply).text()).toBe('late')
  await closed
})

test('abort cuts a running request off', async () => {
  const { arrived, handler } = held()
  const { listener, address } = await open(handler)
  const reply = fetch(address)
  await arrived
  listener.abort()
  await expect(reply).rejects.toThrow('fetch failed')
})
