import { type Command, Help, type HelpConfiguration } from 'commander'
import { CONNECTION_GROUP } from './commands/cluster/command.js'
import { unknownName } from './commands/cluster/names.js'
import { UsageError } from './usage-error.js'

export const HELP_LAYOUT: HelpConfiguration = {
  // With their arguments, the list of commands would leave no room for descriptions.
  subcommandTerm: (command) => command.name(),
  // A command's own options come before those that all share.
  groupItems(unsorted, visible, groupOf) {
    const groups = [...new Help().groupItems(unsorted, visible, groupOf)]
    return new Map(groups.sort(([a], [b]) => Number(a === CONNECTION_GROUP) - Number(b === CONNECTION_GROUP)))
  },
}

/** Commander's own stops at the first word, and answers a mistyped one with the whole list. */
export function addHelpCommand(program: Command): void {
  program
    .command('help [command...]')
    .helpGroup('Get help:')
    .description("show a command's options, with examples")
    .addHelpText('after', '\nExample:\n  ripstop help token create')
    .action((words: string[]) => words.reduce(subcommandOf, program).help())
}

function subcommandOf(parent: Command, word: string): Command {
  const command = parent.commands.find((candidate) => candidate.name() === word)
  if (command) return command
  const known = parent.commands.map((candidate) => candidate.name())
  throw new UsageError(unknownName('command', word, known).message)
}
