import type { DeployInput, DeployPlan, Operation } from '@ripstop/core'
import { api } from '@/live/trpc'

/** Where the code comes from. `current` keeps the app's code, to change only its parameters or secrets. */
export type DeploySource =
  { kind: 'sample'; id: string } | { kind: 'bundle'; text: string; pickedAt: number } | { kind: 'current' }

export type DeployOptions = Pick<DeployInput, 'name' | 'parameters' | 'secrets' | 'policy'>

/** Tells sources apart without the megabytes of a bundle. */
export function sourceKey(source: DeploySource | undefined): unknown {
  return source?.kind === 'bundle' ? source.pickedAt : source
}

function bundleOf(source: DeploySource): string | undefined {
  return source.kind === 'bundle' ? source.text : undefined
}

export function planDeploy(source: DeploySource, options: DeployOptions): Promise<DeployPlan> {
  return source.kind === 'sample'
    ? api.planSample.mutate({ id: source.id, ...options })
    : api.planDeploy.mutate({ bundle: bundleOf(source), ...options })
}

export function deploy(source: DeploySource, options: DeployOptions): Promise<Operation> {
  return source.kind === 'sample'
    ? api.deploySample.mutate({ id: source.id, ...options })
    : api.deploy.mutate({ bundle: bundleOf(source), ...options })
}
