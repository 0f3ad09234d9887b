import { expect, test } from 'vitest'
import { defineActor, defineApp, defineStatefulService, defineStatelessService } from './definitions.js'
import { describeApp } from './describe.js'

const actor = (options) => defineActor({ name: 'A', ...options })
const stateful = (options) => defineStatefulService({ name: 'S', ...options })
const stateless = (options) => defineStatelessService({ name: 'W', ...options })
const app = (options) => defineApp({ name: 'shop', version: '1', ...options })

test.each([
  ['defineActor() must be an object', defineActor, undefined],
  ['defineActor(a/b).name must be a letter and then', actor, { name: 'a/b' }],
  ['has no option "onActivated". Did you mean "onActivate"?', actor, { onActivated() {} }],
  ['defineActor(A).methods.add must be a function, not 5', actor, { methods: { add: 5 } }],
  // oxlint-disable-next-line no-thenable
  ['cannot have a method called "then"', actor, { methods: { then() {} } }],
  ['cannot have a method called "toJSON"', actor, { methods: { toJSON() {} } }],
  ['methods must be a plain object', actor, { methods: new (class Methods {})() }],
  ['defineActor(A).state.seen is an instance of WeakMap', actor, { state: { seen: new WeakMap() } }],
  ['state must be a plain object', actor, { state: new Map() }],
  ['partitions must be a whole number from 1 to 10000, not 0', actor, { partitions: 0 }],
  ['persistence must be one of persisted, volatile, none, not "Volatile"', actor, { persistence: 'Volatile' }],
  ["persistence 'none' keeps one copy", actor, { persistence: 'none', replicas: { target: 3 } }],
  ['idleTimeoutMs must be a positive number of milliseconds, not NaN', actor, { idleTimeoutMs: NaN }],
  ['scanIntervalMs (20) is above its idleTimeoutMs (10)', actor, { idleTimeoutMs: 10, scanIntervalMs: 20 }],
  ['replicas.min (3) is above its target (2)', stateful, { replicas: { target: 2, min: 3 } }],
  ["partitions must be an object such as { scheme: 'hash', count: 4 }", stateful, { partitions: 4 }],
  ['partitions.count must be a whole number', stateful, { partitions: { scheme: 'hash' } }],
  ['distinct names', stateful, { partitions: { scheme: 'named', names: ['a', 'a'] } }],
  ['0..1 is too small for 3', stateful, { partitions: { scheme: 'uniformInt64', count: 3, low: 0, high: 1 } }],
  ['persisted must be true or false, not "false"', stateful, { persisted: 'false' }],
  ['instances must be a whole number', stateless, { instances: 0 }],
  ['has no option "partitions"', stateless, { partitions: { scheme: 'singleton' } }],
  ['placement.zone has no option "is"', stateless, { placement: { zone: { is: 'a' } } }],
  ['version must be text such as "1.0.0"', app, { version: 1 }],
  ['actors[0] must be made by defineActor', app, { actors: [stateful()] }],
  ['services[0] must be made by', app, { services: [undefined] }],
  ['the duplicate name "A"', app, { actors: [actor()], services: [stateful({ name: 'A' })] }],
  ['parameters.limit must be a string, a finite number or a boolean', app, { parameters: { limit: {} } }],
])('a mistake is refused where it is made: %s', (message, define, options) => {
  expect(() => define(options)).toThrow(
    expect.objectContaining({ code: 'invalidApp', message: expect.stringContaining(message) }),
  )
})

test('the manifest has every default filled in', () => {
  const actors = [actor({ methods: { add() {} } }), actor({ name: 'N', persistence: 'none' })]
  const services = [stateless(), stateful(), stateful({ name: 'One', replicas: { target: 1 }, persisted: false })]
  const wholeRange = { scheme: 'uniformInt64', count: 8, low: '-9223372036854775808', high: '9223372036854775807' }
  expect(describeApp(app({ actors, services })).services).toMatchObject([
    { name: 'W', instances: -1 },
    { name: 'S', partitions: { scheme: 'singleton' }, replicas: { target: 3, min: 3 }, persisted: true },
    { name: 'One', replicas: { target: 1, min: 1 }, persisted: false },
    { name: 'A', methods: ['add'], partitions: wholeRange, replicas: { target: 3, min: 3 }, persisted: true },
    { name: 'N', replicas: { target: 1, min: 1 }, persisted: false },
  ])
})

test('a file that does not export its app says how to', () => {
  expect(() => describeApp(undefined)).toThrow('no default export. End the file with: export default defineApp')
  expect(() => describeApp(actor())).toThrow('The default export was not made by defineApp')
})
