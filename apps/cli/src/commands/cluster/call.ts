import { isUtf8 } from 'node:buffer'
import { buffer } from 'node:stream/consumers'
import { decodeError, messageOf } from '@ripstop/core'
import { Option } from 'commander'
import type { Command } from 'commander'
import { printJson } from '../../terminal/output.js'
import { UsageError } from '../../usage-error.js'
import { clusterCommand, connected } from './command.js'
import type { Connection } from './connection.js'

const ARGUMENTS_FORM = `Give the arguments as one JSON array, in quotes, such as '["alice", 5]'.`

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
  throw new UsageError(ARGUMENTS_FORM)
}

async function readStandardInput(): Promise<string> {
  const bytes = await buffer(process.stdin)
  if (!isUtf8(bytes)) throw new UsageError('The arguments on standard input are not UTF-8 text. Save them as UTF-8.')
  return bytes.toString()
}

function checkArguments(text: string): void {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw new UsageError(`The arguments are not JSON (${messageOf(error)}). ${ARGUMENTS_FORM}`)
  }
  if (!Array.isArray(value)) throw new UsageError(`Even one argument goes in brackets. ${ARGUMENTS_FORM}`)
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
  const args = given === '-' ? await readStandardInput() : given
  if (args?.trim()) checkArguments(args.trim())
  const idKind = options.int64 ? 'int64' : undefined
  const result = await cluster.api.callMethod.mutate({ app, target, method, args, id, idKind, key, idempotencyKey })
  if (result.isOk) return printJson(JSON.parse(result.json))
  const { name, message, code } = result.error
  if (!result.isThrown || cluster.isJson) throw decodeError(result.error)
  throw new Error(`${target}.${method} threw ${name}${code === undefined ? '' : ` (${code})`}: ${message}`)
}
