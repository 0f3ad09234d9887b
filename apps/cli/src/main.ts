import { messageOf } from '@ripstop/core'
import { Command, CommanderError } from 'commander'
import manifest from '../../../package.json' with { type: 'json' }
import { addClusterCommands } from './commands/cluster/index.js'
import { addLocalCommands } from './commands/local/index.js'
import { plain } from './terminal/text.js'

const EXIT_FAILED = 1
const EXIT_BAD_USAGE = 2

const program = new Command('ripstop')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Add --help to see the usage.')
  // With their arguments, the list of commands would leave no room for descriptions.
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .exitOverride()
  .addHelpText(
    'after',
    `
Examples:
  ripstop up                  Start a cluster, with a demo app, and open its dashboard
  ripstop init shop           Start a project
  ripstop dev shop            Run it, and redeploy on every save
  ripstop deploy shop         Create the app on a running cluster, or upgrade it

The exit code is 0 on success, ${EXIT_FAILED} if the action failed and ${EXIT_BAD_USAGE} if the command line is wrong.`,
  )
addLocalCommands(program)
addClusterCommands(program)

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_BAD_USAGE
  else {
    process.stderr.write(`${plain(messageOf(error))}\n`)
    process.exitCode = EXIT_FAILED
  }
}
