// What clients of the control plane import. Nothing here exists at run time, and nothing here reaches Prisma.
import type { inferRouterInputs, inferRouterOutputs } from '@trpc/server'
import type { AppRouter } from './api/router.js'

export type { AppRouter }
export type RouterInputs = inferRouterInputs<AppRouter>
export type RouterOutputs = inferRouterOutputs<AppRouter>
export type * from './api/records.js'
export type * from './streams/protocol.js'
