import {
  BUILT_IN_POLICIES,
  type ClusterApi,
  type NodePolicyState,
  type PolicySettings,
  type PolicyStatus,
} from '@ripstop/core'
import { checkPolicy, policySettingsOf } from '@ripstop/resilience'
import { refuseUnknown } from '../../membership/cluster-map.js'
import type { AppRecord } from '../../membership/records.js'
import type { ManagerContext } from '../context.js'

const NODE_TIMEOUT_MS = 1_000

/** As the app defines them. During an upgrade, the new version has the last word. */
export function definedPolicies({ map }: ManagerContext, app: AppRecord): Map<string, PolicySettings> {
  const policies = new Map<string, PolicySettings>()
  for (const id of [app.release, app.upgrade?.to]) {
    for (const [name, settings] of Object.entries(map.release(id)?.manifest.policies ?? {}))
      policies.set(name, settings)
  }
  for (const [name, builtIn] of Object.entries(BUILT_IN_POLICIES))
    policies.set(name, { ...builtIn, ...policies.get(name) })
  return policies
}

export function policyCommands(context: ManagerContext): Pick<ClusterApi, 'policies' | 'overridePolicy'> {
  const { map, records, roster, link } = context
  const describe = async (app: AppRecord): Promise<PolicyStatus[]> => {
    const up = [...map.nodes.keys()].filter((node) => roster.isUp(node))
    const answers = up.map((node) =>
      link.ask(node, 'policies', app.name, { timeoutMs: NODE_TIMEOUT_MS }).catch(() => []),
    )
    const states = (await Promise.all(answers)).flat() as NodePolicyState[]
    const overrides = new Map(Object.entries(app.policyOverrides))
    return [...definedPolicies(context, app)].map(([name, defined]) => {
      const override = overrides.get(name) ?? {}
      const isBuiltIn = Object.hasOwn(BUILT_IN_POLICIES, name)
      const nodes = states.filter(({ policy }) => policy === name)
      return {
        app: app.name,
        name,
        isBuiltIn,
        defined,
        override,
        effective: { ...defined, ...override.settings },
        nodes,
      }
    })
  }
  return {
    async policies({ app }) {
      const apps = app === undefined ? [...map.apps.values()] : [map.requireApp(app)]
      return (await Promise.all(apps.map(describe))).flat()
    },
    async overridePolicy({ app: name, policy, override: { settings: given = {}, forcedBreaker } }) {
      const app = map.requireApp(name)
      const policies = definedPolicies(context, app)
      const defined = policies.get(policy) ?? refuseUnknown(`policy of ${name}`, policy, policies.keys())
      checkPolicy(policy, { ...defined, ...given })
      const settings = policySettingsOf(given)
      const override = {
        ...(Object.keys(settings).length > 0 && { settings }),
        ...(forcedBreaker && { forcedBreaker }),
      }
      const isRemoved = Object.keys(override).length === 0
      const others = Object.entries(app.policyOverrides).filter(([other]) => other !== policy)
      records.put('apps', name, {
        ...app,
        policyOverrides: Object.fromEntries(isRemoved ? others : [...others, [policy, override]]),
      })
      const change = isRemoved ? 'is as the app defines it again' : `is overridden with ${JSON.stringify(override)}`
      context.emit({ type: 'policy', app: name, message: `The policy "${policy}" of ${name} ${change}` })
      await records.synced()
    },
  }
}
