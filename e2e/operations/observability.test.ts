import { createServer } from 'node:http'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { listen } from '../callers/support.js'
import { type TestCluster, until } from '../process/harness.js'
import { startCollector } from './collector.js'
import { startDesk } from './desk.js'

const CALLER_SPAN = 'b'.repeat(16)

let cluster: TestCluster
let collector: Awaited<ReturnType<typeof startCollector>>
beforeAll(async () => {
  collector = await startCollector()
  cluster = await startDesk({ flags: ['--otlp-url', collector.url] })
})
afterAll(async () => {
  await cluster?.dispose()
  collector.close()
})

/** Samples by their name and labels, as written. */
async function scrape(): Promise<Record<string, number>> {
  const response = await fetch(`${cluster.url}/metrics`, { headers: { authorization: `Bearer ${cluster.token}` } })
  expect(response.headers.get('content-type')).toContain('version=0.0.4')
  const lines = (await response.text()).split('\n').filter((line) => line && !line.startsWith('#'))
  for (const line of lines) expect(line).toMatch(/^ripstop_[a-z_]+(\{(\w+="[^"]*",?)+\})? [\d.e+-]+$/)
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]))
}

/** Calls with a trace of its own, and gives a way to read that trace's spans. */
async function traced(digit: string, flags: string, path: string, args: unknown[]) {
  const traceId = digit.repeat(32)
  await cluster.post(`desk/actors/Clerk/traced/${path}`, args, { traceparent: `00-${traceId}-${CALLER_SPAN}-${flags}` })
  return (name: string) => collector.spans.find((span) => span.traceId === traceId && span.name === name)
}

test('Prometheus metrics count every call, and follow a node that stops', async () => {
  for (let call = 0; call < 7; call++) await cluster.post('desk/actors/Printer/hall/print')
  await cluster.post('desk/actors/Printer/hall/jam', [true])
  await cluster.post('desk/actors/Printer/hall/print')
  const printer = '{app="desk",service="Printer"}'
  await until(async () => (await scrape())[`ripstop_calls_total${printer}`] >= 9, 'the calls to be counted')
  expect(await scrape()).toMatchObject({
    ripstop_engine_up: 1,
    ripstop_cluster_health: 0,
    [`ripstop_calls_total${printer}`]: 9,
    [`ripstop_errors_total${printer}`]: 1,
    [`ripstop_call_duration_seconds_count${printer}`]: 9,
    [`ripstop_active_actors${printer}`]: 1,
    'ripstop_partitions{app="desk",service="Clerk",status="ready"}': 2,
  })

  await cluster.mustRun('fault', 'stop-node', 'node-4')
  expect(await scrape()).toMatchObject({ 'ripstop_node_up{node="node-4"}': 0, ripstop_active_faults: 1 })
  await cluster.mustRun('fault', 'heal')
})

test('every line of the log is JSON, with its place and its data as fields', async () => {
  await fetch(`${cluster.url}/sign-in`)
  await cluster.post('desk/actors/Clerk/a/say', ['two\nlines', { order: 7 }])
  await until(() => cluster.output.includes('two\\nlines'), 'the line')
  const records = cluster.output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(records.find(({ msg }) => msg === 'two\nlines')).toEqual({
    level: 'warn',
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    app: 'desk',
    partition: expect.stringMatching(/^desk\/Clerk\/\d$/),
    node: expect.stringMatching(/^node-\d$/),
    data: { order: 7 },
    msg: 'two\nlines',
  })
  expect(records).toContainEqual(expect.objectContaining({ level: 'error', event: 'nodeDown', node: 'node-4' }))
})

test('a sampled trace is exported, with a span for each nested call and for a failure', async () => {
  const unsampled = await traced('1', '00', 'file', ['a', 1])
  const nested = await traced('2', '01', 'file', ['a', 1])
  const failed = await traced('3', '01', 'refuse', [])
  await until(() => nested('Clerk.file') && nested('Files.put') && failed('Clerk.refuse'), 'the spans')

  expect(nested('Clerk.file').parentSpanId).toBe(CALLER_SPAN)
  expect(nested('Files.put').parentSpanId).toBe(nested('Clerk.file').spanId)
  expect(nested('Files.put').attributes).toContainEqual({
    key: 'ripstop.partition',
    value: { stringValue: 'desk/Files/0' },
  })
  expect(failed('Clerk.refuse').status).toEqual({ code: 2, message: 'Closed for lunch' })
  expect(unsampled('Clerk.file')).toBeUndefined()
})

test("every attempt of a policy's fetch carries the trace on", async () => {
  const received: unknown[] = []
  const flaky = createServer((request, response) => {
    response.writeHead(received.push(request.headers.traceparent) < 3 ? 503 : 200).end()
  })
  onTestFinished(() => flaky.close().closeAllConnections())
  const spanOf = await traced('4', '01', 'fetch', [await listen(flaky)])
  const { traceId, spanId } = await until(() => spanOf('Clerk.fetch'), 'the span')
  expect(received).toEqual(Array.from({ length: 3 }, () => `00-${traceId}-${spanId}-01`))
  await until(
    async () => (await scrape())['ripstop_policy_retries_total{app="desk",policy="outside"}'] === 2,
    'the retries to be counted',
  )
})

test('a collector that has gone is reported once, and costs no call', async () => {
  collector.close()
  await traced('5', '01', 'add', [1])
  await until(() => cluster.output.includes('Spans could not be sent'), 'the report')
  expect((await cluster.post('desk/actors/Clerk/traced/add', [1])).body).toBe(2)
})
