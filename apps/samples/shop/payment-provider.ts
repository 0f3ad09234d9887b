import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { defineStatefulService, httpListener, type StatefulContext } from 'ripstop'

const FAIL_EVERY = 15
const CHARGES_KEPT = 1_000
const MAX_BODY_BYTES = 1_000

type ProviderContext = StatefulContext<{ address: string; requests: number }>

/** The ways in which real services fail, taken in turn. */
const MISHAPS: ((response: ServerResponse) => void)[] = [
  (response) => response.writeHead(503).end('Down for a moment'),
  (response) => response.destroy(),
  (response) => response.writeHead(429, { 'retry-after': '1' }).end('Too many requests'),
]

/** Stands in for another company's API: carts reach it over HTTP, and now and then it lets them down. */
export const PaymentProvider = defineStatefulService({
  name: 'PaymentProvider',
  create: () => ({ address: '', requests: 0 }),
  listeners: (ctx) => [
    {
      name: 'payments',
      create() {
        const listener = httpListener((request, response) => serve(ctx, request, response))
        return { ...listener, open: async () => (ctx.locals.address = await listener.open()) }
      },
    },
  ],
  methods: {
    /** It changes when the primary moves. */
    address: (ctx): string => ctx.locals.address,
  },
})

async function serve(ctx: ProviderContext, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const round = ++ctx.locals.requests / FAIL_EVERY
  if (Number.isInteger(round)) return MISHAPS[round % MISHAPS.length]!(response)

  const key = request.headers['idempotency-key']
  const isShort = Number(request.headers['content-length']) <= MAX_BODY_BYTES
  const body = isShort ? ((await json(request).catch(() => null)) as { amount?: unknown } | null) : null
  if (typeof key !== 'string' || typeof body?.amount !== 'number') {
    return response.writeHead(400).end('POST {"amount": 25} with an Idempotency-Key header')
  }
  try {
    await charge(ctx, key, body.amount)
    return response.writeHead(201).end('Charged')
  } catch (error) {
    // Most likely the primary is moving. The key makes it safe for the caller to try again.
    return response.writeHead(503).end((error as Error).message)
  }
}

async function charge(ctx: ProviderContext, key: string, amount: number): Promise<void> {
  const charges = await ctx.state.dictionary<string, number>('charges')
  const keysByAge = await ctx.state.concurrentQueue<string>('chargeKeys')
  await ctx.state.transact(async (tx) => {
    if (!(await charges.tryAdd(tx, key, amount))) return
    await keysByAge.enqueue(tx, key)
    const oldest = (await keysByAge.count()) > CHARGES_KEPT ? await keysByAge.dequeue(tx) : undefined
    if (oldest !== undefined) await charges.delete(tx, oldest)
  })
}
