import { hasCode, RipstopError, type TokenScope } from '@ripstop/core'
import type { Command } from 'commander'
import { formatTime } from '../../terminal/format.js'
import { note, print, printTable } from '../../terminal/output.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { checkNames } from './names.js'
import { reportDone } from './operation.js'

export function addTokenCommands(program: Command): void {
  const tokens = program.command('token').description('create, list or revoke tokens')

  clusterCommand(tokens, 'create', 'create a token and print it, this once', [
    'token create --scope read --label grafana',
    'token create --scope call:shop --json',
  ])
    .requiredOption('--scope <scope>', 'admin, read or call:APP', scopeOf)
    .option('--label <text>', 'who or what it is for; shown in the audit log')
    .action(
      connected(async (cluster, { scope, label }: { scope: TokenScope; label?: string }) => {
        report(cluster, await cluster.api.createToken.mutate({ scope, label }), ({ id, token }) => {
          note(`Created token ${id} with the scope ${scope}. It is stored hashed, and cannot be shown again:`)
          print(token)
        })
        const app = /^call:(.*)/.exec(scope)?.[1]
        const unknown = await checkNames(cluster, app, undefined)
        if (unknown) note(`${unknown.message} The token works once an app of that name is deployed.`)
      }),
    )

  clusterCommand(tokens, 'list', 'list tokens', ['token list']).action(
    connected(async (cluster) => {
      report(cluster, await cluster.api.tokens.query(), (list) => {
        if (list.length === 0) return note('There is no token but the admin token.')
        printTable(
          ['ID', 'SCOPE', 'CREATED', 'LABEL'],
          list.map(({ id, scope, createdAt, label }) => [id, scope, createdAt ? formatTime(createdAt) : '-', label]),
        )
      })
    }),
  )

  clusterCommand(tokens, 'revoke', 'revoke a token, ending its sign-ins and sockets', ['token revoke ID'])
    .argument('<id>', 'as "token list" shows it, or the token itself')
    .action(
      connected(async (cluster, given: string) => {
        const id = await idOf(cluster, given.trim())
        await cluster.api.revokeToken.mutate({ id })
        reportDone(cluster, `Revoked token ${id}`)
      }),
    )

  clusterCommand(program, 'sign-in', 'print a link that signs one browser in to the dashboard', ['sign-in']).action(
    connected(async (cluster) => report(cluster, await cluster.api.createSignInLink.mutate(), ({ url }) => print(url))),
  )
}

/** Of a token that has leaked, the text may be all that is known. No error repeats it. */
async function idOf(cluster: Connection, given: string): Promise<string> {
  if (given === 'root') {
    const wayOut = 'change RIPSTOP_TOKEN, or delete admin-token in the data folder, and restart'
    throw new RipstopError('invalidArgument', `The admin token cannot be revoked. To replace it, ${wayOut}.`)
  }
  if (!/^rst_[\w-]+$/.test(given)) return given
  const { id } = await cluster
    .withToken(given)
    .api.whoami.query()
    .catch((thrown: unknown) => {
      const error = cluster.unwrap(thrown)
      if (!hasCode(error, 'unauthorized')) throw error
      throw new RipstopError('notFound', 'The cluster does not know that token, or has revoked it already.')
    })
  return id
}

/** The word before the colon may have any case; an app's name keeps its own. */
function scopeOf(text: string): string {
  return text.trim().replace(/^[^:]+/, (word) => word.toLowerCase())
}
