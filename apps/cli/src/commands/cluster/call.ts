import { text } from 'node:stream/consumers'
import { decodeError } from '@ripstop/core'
import { Option } from 'commander'
import type { Command } from 'commander'
import { printJson } from '../../terminal/output.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected } from './command.js'
import type { Connection } from './connection.js'

interface CallOptions {
  id?: string
  int64?: boolean
  key?: string
  idempotencyKey?: string
}

export function addCallCommand(program: Command): void {
  clusterCommand(program, 'call', 'call a method, and print its result as JSON', [
    `call shop Bank transfer '["account-00", "account-01", 25]'`,
    `call shop Cart add '["kite", 2]' --id alice`,
    'call shop Catalog import - --key eu < arguments.json',
  ])
    .argument('<app>')
    .argument('<target>', 'a service or an actor type')
    .argument('<method>')
    .argument('[arguments]', 'a JSON array, or - to read it from standard input')
    .addOption(new Option('--id <id>', "the actor's id; an actor type needs one").conflicts('key'))
    .option('--int64', 'the id is a bigint')
    .option('--key <key>', 'picks the partition of a partitioned service')
    .option('--idempotency-key <key>', 'a repeat with this key gets the first result, for 24 hours')
    .allowExcessArguments()
    .hook('preAction', refuseLooseArguments)
    .action(connected(call))
}

/** The usual causes are arguments given one by one, and an array whose spaces the shell has split it at. */
function refuseLooseArguments({ args, registeredArguments }: Command): void {
  if (args.length <= registeredArguments.length) return
  throw new UsageError(`Give the arguments as one JSON array, in quotes, such as '["alice", 5]'.`)
}

async function call(
  cluster: Connection,
  app: string,
  target: string,
  method: string,
  given: string | undefined,
  options: CallOptions,
): Promise<void> {
  const { id, key, idempotencyKey } = options
  const args = given === '-' ? await text(process.stdin) : given
  const idKind = options.int64 ? 'int64' : undefined
  const result = await cluster.api.callMethod.mutate({ app, target, method, args, id, idKind, key, idempotencyKey })
  if (result.isOk) return printJson(JSON.parse(result.json))
  const { name, message, code } = result.error
  if (!result.isThrown || cluster.isJson) throw decodeError(result.error)
  throw new Error(`${target}.${method} threw ${name}${code === undefined ? '' : ` (${code})`}: ${message}`)
}
