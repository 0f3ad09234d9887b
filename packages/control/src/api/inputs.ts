import { suggestName } from '@ripstop/core'
import type { EventDetail, TokenScope } from '@ripstop/core'
import { z } from 'zod'

const LATEST_DATE = 8.64e15

export const name = z.string().min(1).max(512)
export const text = z.string().max(65_536)
export const time = z.number().min(0).max(LATEST_DATE)
export const durationMs = z
  .number()
  .min(0)
  .max(10 * 365 * 86_400_000)
const share = z.number().min(0).max(1)
const count = z.int().min(1)

export const page = {
  cursor: text.optional(),
  limit: z.int().min(1).max(10_000).optional(),
  /** Unused, but TanStack's infinite queries add it. */
  direction: z.enum(['forward', 'backward']).optional(),
}
export const inCollection = { partition: name, collection: text, node: name.optional() }
export const idKind = z.enum(['string', 'int64']).optional()
export const actorAddress = z.strictObject({ app: name, type: name, id: text, idKind })
export const exportSelection = z.strictObject({ ...inCollection, prefix: text.optional() })

const parameterValue = z.union([z.string(), z.number(), z.boolean()])
export const parameters = z.record(name, parameterValue)
export const capacities = z.record(name, z.int().min(0))
export const destination = { to: name.optional(), ignoreConstraints: z.boolean().optional() }
export const secrets = z.record(name, z.string())

export const deployOptions = {
  name: name.optional(),
  parameters: parameters.optional(),
  secrets: secrets.optional(),
  policy: z
    .strictObject({
      mode: z.enum(['monitored', 'auto', 'manual']),
      failureAction: z.enum(['rollback', 'pause']),
      stableMs: durationMs,
      healthTimeoutMs: durationMs,
      domainTimeoutMs: durationMs,
      upgradeTimeoutMs: durationMs,
    })
    .partial()
    .optional(),
}
export const deploy = z.strictObject({
  ...deployOptions,
  bundle: z.string().optional(),
  isDevelopment: z.boolean().optional(),
})

export const healthReport = z.strictObject({
  kind: z.enum(['cluster', 'node', 'app', 'service', 'partition', 'replica']),
  id: name,
  source: z.string().trim().min(1).max(256),
  property: z.string().trim().min(1).max(256),
  state: z.enum(['ok', 'warning', 'error']),
  description: z.string().max(4_096).optional(),
  ttlMs: durationMs.positive().optional(),
  removeWhenExpired: z.boolean().optional(),
  sequenceNumber: z.int().min(0).optional(),
})

const oneOrMany = z.union([parameterValue, z.array(parameterValue)])
export const serviceUpdate = z.strictObject({
  app: name,
  service: name,
  replicas: z.strictObject({ target: count, min: count }).optional(),
  instances: z.int().min(-1).optional(),
  placement: z
    .record(name, z.union([oneOrMany, z.strictObject({ not: oneOrMany, min: z.number(), max: z.number() }).partial()]))
    .optional(),
})

export const fault = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.enum(['stop-node', 'start-node', 'restart-node', 'isolate-node']), node: name }),
  z.strictObject({ kind: z.enum(['restart-replica', 'remove-replica']), partition: name, node: name }),
  z.strictObject({ kind: z.literal('quorum-loss'), partition: name }),
  z.strictObject({ kind: z.literal('data-loss'), partition: name, extent: z.enum(['partial', 'full']).optional() }),
  z.strictObject({ kind: z.literal('network-delay'), node: name.optional(), delayMs: durationMs }),
  z.strictObject({ kind: z.literal('network-loss'), node: name.optional(), share }),
  z.strictObject({ kind: z.literal('network-partition'), nodes: z.array(name).min(1) }),
  z.strictObject({ kind: z.literal('slow-disk'), node: name, delayMs: durationMs }),
  z.strictObject({
    kind: z.literal('rule'),
    app: name,
    target: z.union([z.strictObject({ policy: name }), z.strictObject({ service: name, method: name.optional() })]),
    effect: z.enum(['fail', 'throttle', 'hang', 'slow']),
    share,
    delayMs: durationMs.optional(),
  }),
])

export const chaosOptions = z
  .strictObject({
    seed: z.int().min(0),
    durationMs: durationMs.positive(),
    pauseMs: durationMs,
    stabilizeTimeoutMs: durationMs.positive(),
    apps: z.array(name),
    nodes: z.array(name),
  })
  .partial()

/** Only the shape. The engine judges the values, by the same rules as a policy in an app. */
export const policyOverride = z.strictObject({
  settings: z
    .strictObject({
      retry: z.strictObject({
        strategy: z.enum(['exponential', 'incremental', 'regular', 'immediate']),
        maxAttempts: z.number(),
        baseMs: z.number().optional(),
        maxMs: z.number().optional(),
        incrementMs: z.number().optional(),
        jitter: z.boolean().optional(),
      }),
      attemptTimeoutMs: z.number(),
      deadlineMs: z.number(),
      budget: z.strictObject({ retriesPerMinute: z.number() }),
      breaker: z.strictObject({
        failures: z.number(),
        windowMs: z.number(),
        probeAfterMs: z.number(),
        successesToClose: z.number().optional(),
      }),
    })
    .partial()
    .optional(),
  forcedBreaker: z.enum(['open', 'closed']).optional(),
})

export const tokenScope = z.custom<TokenScope>(
  (scope) => typeof scope === 'string' && /^(admin|read|call:\S{1,512})$/.test(scope),
  'must be admin, read or call:APP',
)

const EVENT_TYPES: { [Type in EventDetail['type']]: Type } = {
  hookStarted: 'hookStarted',
  hookEnded: 'hookEnded',
  cancellation: 'cancellation',
  role: 'role',
  nodeDown: 'nodeDown',
  nodeUp: 'nodeUp',
  engineStarted: 'engineStarted',
  health: 'health',
  upgrade: 'upgrade',
  fault: 'fault',
  breaker: 'breaker',
  app: 'app',
  reconfiguration: 'reconfiguration',
  storage: 'storage',
  chaos: 'chaos',
  deadlock: 'deadlock',
  deadLetter: 'deadLetter',
  policy: 'policy',
  node: 'node',
}

const eventType = z.enum(EVENT_TYPES, {
  error({ input }) {
    const types = Object.keys(EVENT_TYPES)
    const suggestion = suggestName(String(input), types)
    return `There is no such type of event. ${suggestion ? `Did you mean ${suggestion}?` : `Choose from ${types.join(', ')}`}`
  },
})

const place = { app: name.optional(), partition: name.optional(), node: name.optional() }
const rowCursor = z.string().regex(/^\d{1,15}$/, 'must be the nextCursor of an earlier page')

export const eventQuery = z.strictObject({
  ...page,
  ...place,
  from: time.optional(),
  to: time.optional(),
  /** As `app/Service`. */
  service: name.optional(),
  types: z.array(eventType).optional(),
  /** Leaves out the starts of hooks, and the ends of those that went well. */
  withoutRoutineHooks: z.boolean().optional(),
  /** This severity or worse. */
  severity: z.enum(['info', 'warning', 'error']).optional(),
  search: text.optional(),
  order: z.enum(['newestFirst', 'oldestFirst']).optional(),
  /** An event's id works too: the page starts just past that event. */
  cursor: rowCursor.optional(),
})

export const timelineQuery = z.strictObject({
  ...place,
  service: name.optional(),
  /** Any of these, unless `partition` is given. */
  partitions: z.array(name).max(100).optional(),
  from: time,
  to: time.optional(),
  limit: z.int().min(1).max(20_000).optional(),
})

export const metricsQuery = z.strictObject({
  from: time,
  to: time.optional(),
  points: z.int().min(1).max(2_000).optional(),
  app: name.optional(),
})

export const logQuery = z.strictObject({
  ...place,
  /** As `app/Service`. */
  service: name.optional(),
  /** This level or worse. */
  level: z.enum(['debug', 'info', 'warn', 'error']).optional(),
  search: text.optional(),
  afterId: z.int().min(0).optional(),
  limit: page.limit,
})

export const auditQuery = z.strictObject({
  ...page,
  action: name.optional(),
  tokenId: name.optional(),
  search: text.optional(),
  cursor: rowCursor.optional(),
})

export const restore = z.strictObject({
  upload: name,
  app: name,
  secrets: secrets.optional(),
  isForced: z.boolean().optional(),
})

export type EventQuery = z.infer<typeof eventQuery>
export type TimelineQuery = z.infer<typeof timelineQuery>
export type MetricsQuery = z.infer<typeof metricsQuery>
export type LogQuery = z.infer<typeof logQuery>
export type AuditQuery = z.infer<typeof auditQuery>
export type RestoreInput = z.infer<typeof restore>
