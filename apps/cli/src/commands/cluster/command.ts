import { hasCode, RipstopError } from '@ripstop/core'
import { DEFAULT_DATA_FOLDER } from '@ripstop/host/token'
import { Option } from 'commander'
import type { Command, CommandOptions } from 'commander'
import { printJson } from '../../terminal/output.js'
import type { Connection, ConnectionOptions } from './connection.js'

export const CONNECTION_GROUP = 'Connection and output:'
const DEFAULT_URL = 'http://127.0.0.1:19080'

/** Adds a command that talks to a cluster. Examples are given without the leading `ripstop`. */
export function clusterCommand(
  parent: Command,
  usage: string,
  description: string,
  examples: string[],
  options?: CommandOptions,
): Command {
  return parent
    .command(usage, options)
    .description(description)
    .addOption(
      new Option('--url <url>', "the cluster's address")
        .env('RIPSTOP_URL')
        .default(DEFAULT_URL)
        .helpGroup(CONNECTION_GROUP),
    )
    .addOption(
      new Option('--data <folder>', 'where the admin token is, unless RIPSTOP_TOKEN is set')
        .default(DEFAULT_DATA_FOLDER)
        .helpGroup(CONNECTION_GROUP),
    )
    .addOption(new Option('--json', 'print JSON').helpGroup(CONNECTION_GROUP))
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ripstop ${example}`).join('\n')}`)
}

/** Makes an action that gets a connection before its arguments. The client is loaded only now, so help stays quick. */
export function connected<Args extends unknown[]>(
  action: (cluster: Connection, ...args: Args) => Promise<void>,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const options = this.opts<ConnectionOptions>()
    const { Connection } = await import('./connection.js')
    // A reader such as `head` may leave early, which is no failure.
    process.stdout.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error
      process.exit()
    })
    let cluster: Connection | undefined
    try {
      cluster = await Connection.open(options)
      await action(cluster, ...args)
    } catch (thrown) {
      throw cluster?.unwrap(thrown) ?? thrown
    } finally {
      cluster?.progress.clear()
    }
  }
}

/** Prints the result as JSON if that was asked for, and else for a person. */
export function report<Result>(cluster: Connection, result: Result, describe: (result: Result) => void): void {
  cluster.progress.clear()
  if (cluster.isJson) printJson(result)
  else describe(result)
}

export function requireYes(isConfirmed: boolean | undefined, consequence: string): void {
  if (!isConfirmed) throw new RipstopError('invalidArgument', `${consequence} Add --yes to go ahead.`)
}

/** Adds the command line's way out to a refusal that the cluster words for any client. */
export function hintOnConflict(cluster: Connection, hint: string | false): (thrown: unknown) => never {
  return (thrown) => {
    const error = cluster.unwrap(thrown)
    throw hint && hasCode(error, 'conflict') ? new RipstopError('conflict', `${error.message}\n${hint}`) : error
  }
}
