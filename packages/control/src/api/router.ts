import { DRAIN_INTENTS, RipstopError } from '@ripstop/core'
import type { ClusterCommands, ClusterQueries, DeployInput } from '@ripstop/core'
import { previewPolicy } from '@ripstop/resilience'
import { z } from 'zod'
import { requireScope } from '../access/scopes.js'
import type { Context } from './context.js'
import * as inputs from './inputs.js'
import { actorAddress, idKind, inCollection, name, page, text } from './inputs.js'
import { adminReading, anyToken, auditedOnly, changing, reading, router } from './procedures.js'
import type { SampleInfo } from './records.js'

const object = z.strictObject
const ofApp = object({ app: name })
const ofNode = object({ node: name })
const ofPartition = object({ partition: name })
const entryPage = inputs.exportSelection.extend(page)
const sampleChoice = object({ id: name, ...inputs.deployOptions })

const queries = {
  status: reading.query(({ ctx }) => ctx.api.status()),
  health: reading
    .input(object({ includeHealthy: z.boolean().optional() }).default({}))
    .query(({ ctx, input }) => ctx.api.health(input)),
  operation: reading.input(object({ id: name })).query(({ ctx, input }) => ctx.api.operation(input)),
  upgrades: reading.input(ofApp).query(({ ctx, input }) => ctx.api.upgrades(input)),
  faultKinds: reading.query(({ ctx }) => ctx.api.faultKinds()),
  chaosRuns: reading.query(({ ctx }) => ctx.api.chaosRuns()),

  collections: reading
    .input(object({ partition: name, node: name.optional() }))
    .query(({ ctx, input }) => ctx.api.collections(input)),
  entries: reading.input(entryPage).query(({ ctx, input }) => ctx.api.entries(input)),
  entry: reading.input(object({ ...inCollection, id: text })).query(({ ctx, input }) => ctx.api.entry(input)),
  exportEntries: reading.input(entryPage).query(({ ctx, input }) => ctx.api.exportEntries(input)),
  compareReplicas: reading.input(ofPartition).query(({ ctx, input }) => ctx.api.compareReplicas(input)),
  locks: reading
    .input(object({ app: name.optional(), partition: name.optional() }).default({}))
    .query(({ ctx, input }) => ctx.api.locks(input)),

  actorType: reading.input(object({ app: name, type: name })).query(({ ctx, input }) => ctx.api.actorType(input)),
  actors: reading
    .input(object({ app: name, type: name, prefix: text.optional(), ...page }))
    .query(({ ctx, input }) => ctx.api.actors(input)),
  actor: reading.input(actorAddress).query(({ ctx, input }) => ctx.api.actor(input)),

  policies: reading
    .input(object({ app: name.optional() }).default({}))
    .query(({ ctx, input }) => ctx.api.policies(input)),
  deadLetters: reading
    .input(object({ app: name.optional(), ...page }).default({}))
    .query(({ ctx, input }) => ctx.api.deadLetters(input)),
} satisfies Record<keyof ClusterQueries, unknown>

/** These carry bytes, so the backup routes call them on the client's behalf. */
type BackupSteps = 'beginBackup' | 'readBackup' | 'endBackup' | 'stageChunk'

const commands = {
  // A mutation, since a bundle does not fit in a URL. Audited, since planning evaluates the bundle.
  planDeploy: changing.input(inputs.deploy).mutation(({ ctx, input }) => ctx.api.planDeploy(input)),
  deploy: changing.input(inputs.deploy).mutation(({ ctx, input }) => ctx.api.deploy(input)),
  controlUpgrade: changing
    .input(
      object({
        app: name,
        action: z.enum(['pause', 'resume', 'update', 'rollback']),
        policy: inputs.deployOptions.policy,
      }),
    )
    .mutation(({ ctx, input }) => ctx.api.controlUpgrade(input)),
  removeApp: changing.input(ofApp).mutation(({ ctx, input }) => ctx.api.removeApp(input)),
  updateService: changing.input(inputs.serviceUpdate).mutation(({ ctx, input }) => ctx.api.updateService(input)),

  // tRPC reserves the name `call`.
  callMethod: auditedOnly
    .input(
      object({
        app: name,
        target: name,
        method: name,
        args: z.string().optional(),
        id: text.optional(),
        idKind,
        key: text.optional(),
        idempotencyKey: name.optional(),
      }),
    )
    .mutation(({ ctx, input }) => {
      requireScope(ctx.caller.token, `call:${input.app}`)
      return ctx.api.call(input)
    }),

  movePrimary: changing
    .input(object({ partition: name, ...inputs.destination }))
    .mutation(({ ctx, input }) => ctx.api.movePrimary(input)),
  moveSecondary: changing
    .input(object({ partition: name, from: name, ...inputs.destination }))
    .mutation(({ ctx, input }) => ctx.api.moveSecondary(input)),
  recoverPartition: changing.input(ofPartition).mutation(({ ctx, input }) => ctx.api.recoverPartition(input)),
  addNode: changing
    .input(
      object({ faultDomain: name, upgradeDomain: name, properties: inputs.parameters, capacities: inputs.capacities })
        .partial()
        .default({}),
    )
    .mutation(({ ctx, input }) => ctx.api.addNode(input)),
  drainNode: changing
    .input(ofNode.extend({ intent: z.enum(DRAIN_INTENTS).optional() }))
    .mutation(({ ctx, input }) => ctx.api.drainNode(input)),
  activateNode: changing.input(ofNode).mutation(({ ctx, input }) => ctx.api.activateNode(input)),
  removeNode: changing.input(ofNode).mutation(({ ctx, input }) => ctx.api.removeNode(input)),
  reportHealth: changing.input(inputs.healthReport).mutation(({ ctx, input }) => ctx.api.reportHealth(input)),

  injectFault: changing
    .input(
      object({
        fault: inputs.fault,
        durationMs: inputs.durationMs.positive().optional(),
        isConfirmed: z.boolean().optional(),
      }),
    )
    .mutation(({ ctx, input }) => ctx.api.injectFault(input)),
  healFaults: changing
    .input(object({ id: name.optional() }).default({}))
    .mutation(({ ctx, input }) => ctx.api.healFaults(input)),
  startChaos: changing.input(inputs.chaosOptions.default({})).mutation(({ ctx, input }) => ctx.api.startChaos(input)),
  stopChaos: changing.mutation(({ ctx }) => ctx.api.stopChaos()),

  abortTransaction: changing
    .input(object({ partition: name, transaction: z.int() }))
    .mutation(({ ctx, input }) => ctx.api.abortTransaction(input)),
  deactivateActor: changing.input(actorAddress).mutation(({ ctx, input }) => ctx.api.deactivateActor(input)),
  deleteActor: changing.input(actorAddress).mutation(({ ctx, input }) => ctx.api.deleteActor(input)),

  overridePolicy: changing
    .input(object({ app: name, policy: name, override: inputs.policyOverride }))
    .mutation(({ ctx, input }) => ctx.api.overridePolicy(input)),
  resolveDeadLetter: changing
    .input(object({ partition: name, id: text, action: z.enum(['retry', 'drop']) }))
    .mutation(({ ctx, input }) => ctx.api.resolveDeadLetter(input)),

  restore: changing.input(inputs.restore).mutation(({ ctx, input }) => ctx.uploads.restore(input)),

  tokens: adminReading.query(({ ctx }) => ctx.api.tokens()),
  createToken: changing
    .input(object({ scope: inputs.tokenScope, label: z.string().max(200).optional() }))
    .mutation(({ ctx, input }) => ctx.api.createToken(input)),
  revokeToken: changing.input(object({ id: name })).mutation(async ({ ctx, input }) => {
    await ctx.api.revokeToken(input)
    await ctx.forgetToken(input.id)
  }),
} satisfies Record<Exclude<keyof ClusterCommands, BackupSteps | 'call'> | 'callMethod', unknown>

async function sampleInput(ctx: Context, { id, ...options }: z.infer<typeof sampleChoice>): Promise<DeployInput> {
  const sample = ctx.samples.find((candidate) => candidate.id === id)
  if (!sample) throw new RipstopError('notFound', `There is no sample ${JSON.stringify(id)}`)
  return { ...options, bundle: await sample.bundle(), parameters: { ...sample.parameters, ...options.parameters } }
}

export const appRouter = router({
  ...queries,
  ...commands,

  whoami: anyToken.query(({ ctx }) => ({ ...ctx.caller.token, via: ctx.caller.via, gatewayUrl: ctx.gatewayUrl })),
  createSignInLink: auditedOnly.mutation(({ ctx }) => {
    requireScope(ctx.caller.token, 'read')
    return { url: ctx.signInLink() }
  }),

  samples: reading.query(({ ctx }): SampleInfo[] =>
    ctx.samples.map(({ id, app, version, title, description }) => ({ id, app, version, title, description })),
  ),
  planSample: changing
    .input(sampleChoice)
    .mutation(async ({ ctx, input }) => ctx.api.planDeploy(await sampleInput(ctx, input))),
  deploySample: changing
    .input(sampleChoice)
    .mutation(async ({ ctx, input }) => ctx.api.deploy(await sampleInput(ctx, input))),

  previewPolicy: reading
    .input(object({ policy: name, settings: inputs.policyOverride.shape.settings.unwrap() }))
    .query(({ input }) => previewPolicy(input.policy, input.settings)),

  events: reading.input(inputs.eventQuery.default({})).query(({ ctx, input }) => ctx.events.query(input)),
  timeline: reading.input(inputs.timelineQuery).query(({ ctx, input }) => ctx.events.timeline(input)),
  metrics: reading.input(inputs.metricsQuery).query(({ ctx, input }) => ctx.metrics.query(input)),
  logs: reading.input(inputs.logQuery.default({})).query(({ ctx, input }) => ctx.logs.query(input)),
  audit: reading.input(inputs.auditQuery.default({})).query(({ ctx, input }) => ctx.audit.query(input)),
})

export type AppRouter = typeof appRouter
