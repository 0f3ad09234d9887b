import { wireError } from '@ripstop/core'
import type { ErrorCode, TokenScope, WireError } from '@ripstop/core'
import { initTRPC } from '@trpc/server'
import type { TRPCError } from '@trpc/server'
import { ZodError } from 'zod'
import { requireScope } from '../access/scopes.js'
import type { Context } from './context.js'
import { httpStatusOf, toFailure } from './failures.js'

const CODE_BY_TRPC_CODE: Partial<Record<TRPCError['code'], ErrorCode>> = {
  NOT_FOUND: 'notFound',
  PAYLOAD_TOO_LARGE: 'tooLarge',
}

function failureOf(error: TRPCError): WireError {
  if (error.code === 'INTERNAL_SERVER_ERROR' || error.cause instanceof ZodError) return toFailure(error.cause ?? error)
  // The JSON parser quotes the text around its error, which may be a secret.
  const message = error.cause instanceof SyntaxError ? 'The input is not valid JSON' : error.message
  return wireError(CODE_BY_TRPC_CODE[error.code] ?? 'invalidArgument', message)
}

const trpc = initTRPC.context<Context>().create({
  isDev: false,
  errorFormatter({ shape, error }) {
    const ripstop = failureOf(error)
    return { ...shape, message: ripstop.message, data: { ...shape.data, httpStatus: httpStatusOf(ripstop), ripstop } }
  },
})

export const router = trpc.router

const audited = trpc.middleware(async ({ ctx, path, getRawInput, next }) => {
  const finish = await ctx.audit.begin(ctx.caller, path, await getRawInput())
  const result = await next()
  await finish(result.ok ? { result: result.data } : { failure: failureOf(result.error) })
  return result
})

const needs = (scope: TokenScope): typeof audited =>
  trpc.middleware(({ ctx, next }) => {
    requireScope(ctx.caller.token, scope)
    return next()
  })

/** Any valid token: the HTTP layer lets no request through without one. */
export const anyToken = trpc.procedure
export const reading = trpc.procedure.use(needs('read'))
export const adminReading = trpc.procedure.use(needs('admin'))
/** Audited first, so that refused attempts are recorded too. */
export const changing = trpc.procedure.use(audited).use(needs('admin'))
/** For a procedure that checks the scope itself. */
export const auditedOnly = trpc.procedure.use(audited)
