import type { Amounts, ParameterValue } from '@ripstop/core'
import { logTelemetry, Supervisor } from '@ripstop/host'
import { nameForUrl, runUntilStopped } from '../../server/serve.js'
import { print, printJson } from '../../terminal/output.js'
import { UsageError } from '../../usage-error.js'
import { takePostgresUrl } from './postgres-url.js'
import { gatewayPortOf, type ServerFlags } from './server-flags.js'

export interface NodeFlags extends ServerFlags {
  postgres: string
  name: string
  advertise?: string
  faultDomain?: string
  upgradeDomain?: string
  property?: Record<string, ParameterValue>
  capacity?: Amounts
  replicatedStorage?: boolean
}

export function runNode(flags: NodeFlags): Promise<void> {
  const { name, host, port, advertise = host, faultDomain = name, upgradeDomain = name, publicUrl } = flags
  const postgresUrl = takePostgresUrl(flags.postgres)
  if (advertise === '0.0.0.0' || advertise === '::') {
    throw new UsageError(`Other machines cannot reach this one at ${advertise}. Give its address with --advertise.`)
  }
  const allowedHosts = [host, advertise, ...(publicUrl ? [new URL(publicUrl).hostname] : [])]
  const gateway = { host, port: gatewayPortOf(flags), allowedHosts }

  return runUntilStopped(flags, async ({ logger, cleanups }) => {
    const node = new Supervisor(
      {
        cluster: {
          mode: 'node',
          postgresUrl,
          name,
          faultDomain,
          upgradeDomain,
          properties: flags.property ?? {},
          capacities: flags.capacity,
          host,
          port,
          advertise,
          isStorageReplicated: flags.replicatedStorage ?? false,
        },
        settings: flags.set ?? {},
        gateway,
        maxHeapMb: flags.maxHeap,
      },
      logger,
    )
    cleanups.push(() => node.stop())
    node.subscribe((batch) => logTelemetry(logger, batch))
    const gatewayUrl = `http://${nameForUrl(advertise)}:${await node.ready}`
    if (flags.json) printJson({ name, gatewayUrl }, 0)
    else print(`Node ${name} is ready. Its gateway is ${gatewayUrl}`)
  })
}
