import { Command } from 'commander'
import manifest from '../../../package.json' with { type: 'json' }
import { addClusterCommands } from './commands/cluster/index.js'
import { addLocalCommands } from './commands/local/index.js'
import { addHelpCommand, HELP_LAYOUT } from './help.js'

export const EXIT_FAILED = 1
export const EXIT_BAD_USAGE = 2

export function createProgram(): Command {
  const program = new Command('ripstop')
    .description(manifest.description)
    .version(manifest.version)
    .showHelpAfterError('Add --help to see the usage.')
    .configureHelp(HELP_LAYOUT)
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
  addHelpCommand(program)
  return program
}
