import { encodeError, messageOf } from '@ripstop/core'
import { CommanderError } from 'commander'
import { createProgram, EXIT_BAD_USAGE, EXIT_FAILED } from './program.js'
import { printJson } from './terminal/output.js'
import { plain } from './terminal/text.js'
import { UsageError } from './usage-error.js'

function fail(error: unknown): void {
  const { code, message, isTransient } = encodeError(error)
  // Read from the words themselves, since a wrong command line has no parsed options.
  if (process.argv.includes('--json')) printJson({ error: { code, message, isTransient } }, 0)
  process.exitCode = error instanceof UsageError ? EXIT_BAD_USAGE : EXIT_FAILED
}

try {
  await createProgram().parseAsync()
} catch (error) {
  if (!(error instanceof CommanderError)) {
    process.stderr.write(`${plain(messageOf(error))}\n`)
    fail(error)
  } else if (error.exitCode !== 0) fail(new UsageError(error.message.replace(/^error: /, '')))
}
