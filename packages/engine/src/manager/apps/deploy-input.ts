import {
  DEFAULT_UPGRADE_POLICY,
  RipstopError,
  type AppManifest,
  type ParameterValue,
  type UpgradePolicy,
} from '@ripstop/core'
import { refuseUnknown } from '../../membership/cluster-map.js'
import type { ManagerContext } from '../context.js'

export function checkAppName(name: string): void {
  if (/^[A-Za-z][\w-]{0,63}$/.test(name)) return
  const rule = 'a letter and then up to 63 letters, digits, _ or -'
  throw new RipstopError('invalidArgument', `An app's name is ${rule}, not ${JSON.stringify(name.slice(0, 100))}`)
}

export async function inspectBundle(
  { environment, settings }: ManagerContext,
  bundle: string,
): Promise<{ manifest: AppManifest; codeHash: string }> {
  const bytes = Buffer.byteLength(bundle)
  if (bytes <= settings.maxBundleBytes) return environment.apps.inspect(bundle)
  throw new RipstopError('tooLarge', `The bundle is ${bytes} bytes, over maxBundleBytes (${settings.maxBundleBytes})`)
}

/** Earlier values stay unless they are given again, or the new version has no such parameter. */
export function resolveParameters(
  defaults: AppManifest['parameters'],
  earlier: AppManifest['parameters'],
  given: AppManifest['parameters'],
): AppManifest['parameters'] {
  const known = new Map(Object.entries(defaults))
  const kept = Object.entries(earlier).filter(([name]) => known.has(name))
  const merged = new Map([...kept, ...Object.entries(given)])
  return Object.fromEntries(
    [...merged].map(([name, value]) => [
      name,
      convert(name, value, known.get(name) ?? refuseUnknown('parameter', name, known.keys())),
    ]),
  )
}

function convert(name: string, value: ParameterValue, model: ParameterValue): ParameterValue {
  if (typeof model === 'string') return String(value)
  const text = String(value).trim().toLowerCase()
  if (typeof model === 'boolean' && (text === 'true' || text === 'false')) return text === 'true'
  if (typeof model === 'number' && text !== '' && Number.isFinite(Number(text))) return Number(text)
  const expected = typeof model === 'boolean' ? 'true or false' : 'a number'
  throw new RipstopError('invalidArgument', `The parameter ${name} is ${expected}, not ${JSON.stringify(value)}`)
}

export function statedPart(given: Partial<UpgradePolicy> = {}): Partial<UpgradePolicy> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined))
}

export function resolvePolicy(given: Partial<UpgradePolicy> = {}): UpgradePolicy {
  const policy: UpgradePolicy = { ...DEFAULT_UPGRADE_POLICY, ...statedPart(given) }
  const checksMs = policy.mode === 'monitored' ? Math.max(policy.stableMs, policy.healthTimeoutMs) : 0
  // Only a timeout that was asked for can be too short. The default grows to fit.
  if (given.domainTimeoutMs === undefined) {
    policy.domainTimeoutMs = Math.min(
      Math.max(policy.domainTimeoutMs, 2 * checksMs),
      policy.upgradeTimeoutMs ?? Infinity,
    )
  }
  if (given.healthTimeoutMs === undefined)
    policy.healthTimeoutMs = Math.min(policy.healthTimeoutMs, policy.domainTimeoutMs)
  const { mode, stableMs, healthTimeoutMs, domainTimeoutMs, upgradeTimeoutMs = Infinity } = policy
  const refuse = (problem: string): never => {
    throw new RipstopError('invalidArgument', problem)
  }
  if (mode === 'monitored' && domainTimeoutMs < Math.max(stableMs, healthTimeoutMs)) {
    refuse(
      `The domain timeout (${domainTimeoutMs} ms) must cover the stable time (${stableMs} ms) and the health timeout (${healthTimeoutMs} ms)`,
    )
  }
  if (upgradeTimeoutMs < domainTimeoutMs)
    refuse(`The upgrade timeout (${upgradeTimeoutMs} ms) must cover the domain timeout (${domainTimeoutMs} ms)`)
  return policy
}
