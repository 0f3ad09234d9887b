// Compiled by client.test.ts, and never run.
import { connect } from 'ripstop/client'
import type app from './probe-app.js'

const probe = connect<typeof app>({ url: 'http://127.0.0.1:19081', token: 'token', app: 'probe' })

export const count: number = await probe.actor('Counter', 'a').add(1)
export const index: number = await probe.service('Shards', ['key', 1]).index()
export const untyped: unknown = await connect({ url: '', token: '', app: '' }).actor('Any', 1n).method?.(1)

// @ts-expect-error: no such actor type
probe.actor('Shards', 'a')
// @ts-expect-error: that method belongs to another service
await probe.service('Shards', 'key').runs()
// @ts-expect-error: the argument is a number
await probe.actor('Counter', 'a').add('1')
// @ts-expect-error: the result is a number
export const text: string = await probe.actor('Counter', 'a').get()
