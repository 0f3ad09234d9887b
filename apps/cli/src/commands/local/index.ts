import type { Command } from 'commander'
import { pair, secretOption, capacityOption, typedPair } from '../parsers.js'
import type { DevFlags } from './dev.js'
import type { NodeFlags } from './node.js'
import { addEmbeddedFlags, addServerFlags, parseHost, parseName, parsePort, postgresOption } from './server-flags.js'
import type { UpFlags } from './up.js'

/** The commands that need no running cluster. Each loads its code only when it runs, so that all start fast. */
export function addLocalCommands(program: Command): void {
  program.commandsGroup('Run a cluster:')

  addEmbeddedFlags(addServerFlags(program.command('up')))
    .description('start a cluster, with its dashboard and gateway')
    .option('--no-demo', 'do not deploy the sample shop on the first start')
    .addOption(postgresOption('be the control plane of the nodes that share this database').conflicts('nodes'))
    .addHelpText(
      'after',
      `
RIPSTOP_TOKEN, if set, is the admin token. Otherwise one is made and kept in DATA/admin-token.

Examples:
  ripstop up
  ripstop up --port 8080 --data /var/lib/ripstop --no-demo --no-open
  ripstop up --host 0.0.0.0 --public-url https://ripstop.example.com
  ripstop up --postgres postgres://ripstop@db.example.com/ripstop
  ripstop up --set callTimeoutMs=60000 --set maxValueBytes=8388608`,
    )
    .action(async (flags: UpFlags) => (await import('./up.js')).up(flags))

  const node = program
    .command('node')
    .description('run one node of a cluster on PostgreSQL, with its gateway')
    .addOption(postgresOption('the database that the cluster shares').makeOptionMandatory())
    .requiredOption('--name <name>', 'the same at every start, and unique in the cluster', parseName)
  addServerFlags(node, 'node')
    .option('--advertise <host>', 'how other machines reach this one (default: --host)', parseHost)
    .option('--fault-domain <name>', 'nodes that can fail together share one (default: the name)', parseName)
    .option('--upgrade-domain <name>', 'nodes that are upgraded together share one (default: the name)', parseName)
    .option('--property <name=value>', 'for placement constraints (repeatable)', typedPair)
    .addOption(capacityOption())
    .option('--replicated-storage', 'the database is replicated below PostgreSQL, so it needs no standby')
    .addHelpText(
      'after',
      `
SIGTERM moves the node's primaries away, then stops it. "ripstop up --postgres URL" serves the dashboard.

Example:
  ripstop node --postgres postgres://ripstop@db.example.com/ripstop --name n1 --host 10.0.0.11`,
    )
    .action(async (flags: NodeFlags) => (await import('./node.js')).runNode(flags))

  program.commandsGroup('Write an app:')

  program
    .command('init')
    .description('create a typed project, with an actor and a simulation test')
    .argument('<dir>', 'the folder to create it in; the app is named after it')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  ripstop init shop')
    .action(async (dir: string, flags: { json?: boolean }) => (await import('./init.js')).init(dir, flags))

  addEmbeddedFlags(addServerFlags(program.command('dev')))
    .description('run an app, and redeploy it on every save, keeping its state')
    .argument('[dir]', 'a folder with an app.ts, or a source file', '.')
    .option('--param <name=value>', 'set one of the parameters of the app (repeatable)', pair)
    .addOption(secretOption())
    .option('--inspect [port]', 'listen for a debugger on 127.0.0.1, by default on port 9229', parsePort)
    .addHelpText('after', '\nExamples:\n  ripstop dev shop\n  ripstop dev shop --inspect --secret PAYMENTS_KEY')
    .action(async (dir: string, flags: DevFlags) => (await import('./dev.js')).dev(dir, flags))

  program
    .command('pack')
    .description('check an app and bundle it into one file')
    .argument('[dir]', 'a folder with an app.ts, or a source file', '.')
    .option('-o, --out <file>', 'where to write it (default: NAME-VERSION.ripstop)')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  ripstop pack shop && ripstop deploy shop-1.0.0.ripstop')
    .action(async (dir: string, flags: { out?: string; json?: boolean }) =>
      (await import('./pack.js')).pack(dir, flags),
    )
}
