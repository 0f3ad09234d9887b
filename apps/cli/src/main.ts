import { messageOf } from '@ripstop/core'
import { CommanderError } from 'commander'
import { createProgram, EXIT_BAD_USAGE, EXIT_FAILED } from './program.js'
import { plain } from './terminal/text.js'
import { UsageError } from './usage-error.js'

try {
  await createProgram().parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_BAD_USAGE
  else {
    process.stderr.write(`${plain(messageOf(error))}\n`)
    process.exitCode = error instanceof UsageError ? EXIT_BAD_USAGE : EXIT_FAILED
  }
}
