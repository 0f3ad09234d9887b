import { RipstopError } from '@ripstop/core'

/** A mistake in the command line that only the command itself can find. It exits as those that commander finds do. */
export class UsageError extends RipstopError {
  constructor(message: string) {
    super('invalidArgument', message)
  }
}
