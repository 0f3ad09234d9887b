import { encodeValue, MAX_REPLICAS, messageOf, RipstopError, suggestName, type HealthPolicy } from '@ripstop/core'
import { checkPolicy } from '@ripstop/resilience'
import type { ActorOptions } from './definitions.js'

/** Gives what was expected, if the value is not that. `at` names the value, for checks that look inside it. */
type Check = (value: unknown, at: string) => string | undefined
type Shape = Record<string, Check>
type Fields = Record<string, unknown>

const MAX_PARTITIONS = 10_000

function refuse(message: string): never {
  throw new RipstopError('invalidApp', message)
}

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
const isScalar = (value: unknown): boolean => ['string', 'boolean'].includes(typeof value) || Number.isFinite(value)

const expect =
  (isValid: (value: unknown) => boolean, expected: string): Check =>
  (value) =>
    isValid(value) ? undefined : expected
const oneOf = (...choices: string[]): Check =>
  expect((value) => choices.includes(value as string), `one of ${choices.join(', ')}`)
const whole = (low: number, high: number): Check =>
  expect(
    (value) => Number.isInteger(value) && (value as number) >= low && (value as number) <= high,
    `a whole number from ${low} to ${high}`,
  )
const text = (pattern: RegExp, expected: string): Check =>
  expect((value) => typeof value === 'string' && pattern.test(value), expected)

const callback = expect((value) => typeof value === 'function', 'a function')
const boolean = expect((value) => typeof value === 'boolean', 'true or false')
const duration = expect((value) => Number.isFinite(value) && (value as number) > 0, 'a positive number of milliseconds')
const scalar = expect(isScalar, 'a string, a finite number or a boolean')
const scalars = expect((value) => [value].flat().every(isScalar), 'a string, number or boolean, or a list of those')
const number = expect(Number.isFinite, 'a number')
const name = text(/^[A-Za-z][\w-]{0,63}$/, 'a letter and then up to 63 letters, digits, _ or -')
const int64 = expect(
  (value) => Number.isSafeInteger(value) || (typeof value === 'bigint' && BigInt.asIntN(64, value) === value),
  'a safe integer or an int64 bigint',
)

function apply(check: Check, value: unknown, at: string): void {
  const expected = check(value, at)
  if (expected === undefined) return
  const shown =
    typeof value === 'string' ? JSON.stringify(value) : isObject(value) ? 'an object' : String(value).slice(0, 60)
  refuse(`${at} must be ${expected}, not ${shown}`)
}

function shape(fields: Shape, ...required: string[]): Check {
  return (value, at) => {
    if (!isObject(value)) return 'an object'
    for (const key of Object.keys(value)) {
      if (Object.hasOwn(fields, key)) continue
      const suggestion = suggestName(key, Object.keys(fields))
      const hint = suggestion ? `Did you mean "${suggestion}"?` : `The options are ${Object.keys(fields).join(', ')}.`
      refuse(`${at} has no option "${key}". ${hint}`)
    }
    for (const [key, check] of Object.entries(fields)) {
      if (value[key] !== undefined || required.includes(key)) apply(check, value[key], `${at}.${key}`)
    }
    return undefined
  }
}

function recordOf(check: Check): Check {
  return (value, at) => {
    if (!isObject(value)) return 'an object'
    // The members of a class or a Map are not its own keys, and would go missing.
    if (Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype)) return 'a plain object'
    for (const [key, item] of Object.entries(value)) apply(check, item, `${at}.${key}`)
    return undefined
  }
}

const methods: Check = (value, at) => {
  // A proxy with one of these would make a call whenever it is awaited or logged.
  for (const reserved of ['then', 'toJSON'])
    if (isObject(value) && Object.hasOwn(value, reserved)) refuse(`${at} cannot have a method called "${reserved}"`)
  return recordOf(callback)(value, at)
}

const replicas: Check = (value, at) => {
  apply(shape({ target: whole(1, MAX_REPLICAS), min: whole(1, MAX_REPLICAS) }), value, at)
  const { target, min } = value as { target?: number; min?: number }
  if (target !== undefined && min !== undefined && min > target)
    refuse(`${at}.min (${min}) is above its target (${target})`)
  return undefined
}

const constraint: Check = (value, at) =>
  (isObject(value) ? shape({ not: scalars, min: number, max: number }) : scalars)(value, at)

const distinctNames = expect(
  (value) =>
    Array.isArray(value) &&
    value.length > 0 &&
    value.length <= MAX_PARTITIONS &&
    new Set(value).size === value.length &&
    value.every((item) => typeof item === 'string' && item !== ''),
  `a list of 1 to ${MAX_PARTITIONS} distinct names`,
)

const count = whole(1, MAX_PARTITIONS)
const scheme = oneOf('singleton', 'hash', 'named', 'uniformInt64')
const SCHEMES: Record<string, Check> = {
  singleton: shape({ scheme }),
  hash: shape({ scheme, count }, 'count'),
  named: shape({ scheme, names: distinctNames }, 'names'),
  uniformInt64: shape({ scheme, count, low: int64, high: int64 }, 'count'),
}

const partitioning: Check = (value, at) => {
  if (!isObject(value)) return "an object such as { scheme: 'hash', count: 4 }"
  apply(scheme, value.scheme, `${at}.scheme`)
  apply(SCHEMES[value.scheme as string] as Check, value, at)
  const {
    count = 1,
    low = -(2n ** 63n),
    high = 2n ** 63n - 1n,
  } = value as { count?: number; low?: bigint; high?: bigint }
  if (BigInt(high) - BigInt(low) + 1n < count)
    refuse(`${at}: the range ${low}..${high} is too small for ${count} partitions`)
  return undefined
}

const storable: Check = (value, at) => {
  try {
    encodeValue(value, at)
  } catch (error) {
    refuse(messageOf(error))
  }
  return undefined
}

const COMMON: Shape = {
  name,
  methods,
  placement: recordOf(constraint),
  load: recordOf(whole(0, Number.MAX_SAFE_INTEGER)),
  create: callback,
}
const SERVICE: Shape = {
  ...COMMON,
  stopTimeoutMs: duration,
  listeners: callback,
  run: callback,
  onOpen: callback,
  onClose: callback,
  onAbort: callback,
}

function definition(kind: string, fields: Shape, ...required: string[]): (options: unknown) => void {
  const check = shape(fields, 'name', ...required)
  return (options) =>
    apply(
      check,
      options,
      isObject(options) && typeof options.name === 'string' ? `${kind}(${options.name})` : `${kind}()`,
    )
}

export const checkStatelessService = definition('defineStatelessService', {
  ...SERVICE,
  instances: (value, at) => (value === -1 ? undefined : whole(1, 1_000)(value, at)),
})

export const checkStatefulService = definition('defineStatefulService', {
  ...SERVICE,
  partitions: partitioning,
  replicas,
  persisted: boolean,
  onChangeRole: callback,
  onDataLoss: callback,
})

const checkActorShape = definition('defineActor', {
  ...COMMON,
  state: recordOf(storable),
  partitions: count,
  replicas,
  persistence: oneOf('persisted', 'volatile', 'none'),
  reentrancy: oneOf('callChain', 'disallowed'),
  idleTimeoutMs: duration,
  scanIntervalMs: duration,
  onActivate: callback,
  onDeactivate: callback,
  onReminder: callback,
})

export function checkActor(options: unknown): void {
  checkActorShape(options)
  const { name, persistence, replicas, idleTimeoutMs = Infinity, scanIntervalMs = 0 } = options as ActorOptions
  if (scanIntervalMs > idleTimeoutMs)
    refuse(`defineActor(${name}).scanIntervalMs (${scanIntervalMs}) is above its idleTimeoutMs (${idleTimeoutMs})`)
  if (persistence === 'none' && (replicas?.target ?? replicas?.min ?? 1) > 1)
    refuse(`defineActor(${name}) asks for replicas, but persistence 'none' keeps one copy. Use 'volatile'`)
}

const listOf =
  (kinds: string[], maker: string): Check =>
  (value, at) => {
    if (!Array.isArray(value)) return 'a list'
    const isDefinition = expect((item) => isObject(item) && kinds.includes(item.kind as string), `made by ${maker}`)
    value.forEach((item, index) => apply(isDefinition, item, `${at}[${index}]`))
    return undefined
  }

const policies: Check = (value) => {
  if (!isObject(value)) return 'an object'
  for (const [policy, options] of Object.entries(value)) checkPolicy(policy, options)
  return undefined
}

const percent = whole(0, 100)
const SERVICE_HEALTH: Shape = { maxUnhealthyPartitionsPercent: percent, maxUnhealthyReplicasPercent: percent }
const checkAppShape = definition(
  'defineApp',
  {
    name,
    version: text(/^[A-Za-z0-9][\w.+-]{0,63}$/, 'text such as "1.0.0": up to 64 letters, digits and . _ + -'),
    actors: listOf(['actor'], 'defineActor'),
    services: listOf(['stateless', 'stateful'], 'defineStatelessService or defineStatefulService'),
    parameters: recordOf(scalar),
    policies,
    healthPolicy: shape({
      considerWarningAsError: boolean,
      maxUnhealthyServicesPercent: percent,
      ...SERVICE_HEALTH,
      services: recordOf(shape(SERVICE_HEALTH)),
    }),
  },
  'version',
)

export function checkApp(options: unknown): void {
  checkAppShape(options)
  const app = options as { name: string; actors?: { name: string }[]; services?: { name: string }[] }
  const seen = new Set<string>()
  for (const member of [...(app.actors ?? []), ...(app.services ?? [])]) {
    if (seen.has(member.name)) {
      refuse(`defineApp(${app.name}) has the duplicate name "${member.name}": each actor and service needs its own`)
    }
    seen.add(member.name)
  }
  for (const service of Object.keys((options as { healthPolicy?: HealthPolicy }).healthPolicy?.services ?? {})) {
    if (!seen.has(service))
      refuse(`defineApp(${app.name}).healthPolicy.services names "${service}", which is no actor or service of the app`)
  }
}
