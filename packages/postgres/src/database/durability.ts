import { RipstopError } from '@ripstop/core'

/** What a server says about how it keeps commits. */
export interface Durability {
  isStandby: boolean
  fsync: boolean
  fullPageWrites: boolean
  /** As the operator configured it, whatever this session has set. */
  synchronousCommit: string
  standbyNames: string
}

export const READ_DURABILITY = `
  select pg_is_in_recovery() as "isStandby",
    current_setting('fsync')::boolean as fsync,
    current_setting('full_page_writes')::boolean as "fullPageWrites",
    (select reset_val from pg_settings where name = 'synchronous_commit') as "synchronousCommit",
    current_setting('synchronous_standby_names') as "standbyNames"`

/** Throws if a crash of this server could lose a commit that it has acknowledged. */
export function requireDurable({ fsync, synchronousCommit }: Durability, server: string): void {
  const setting = fsync ? synchronousCommit === 'off' && 'synchronous_commit' : 'fsync'
  if (!setting) return
  throw new RipstopError(
    'invalidOperation',
    `PostgreSQL at ${server} has ${setting} = off, so a crash would lose acknowledged writes. Set it to on.`,
  )
}

/** The risks that are the operator's to take, by health property. Undefined where all is well. */
export function risksOf(durability: Durability, isStorageReplicated: boolean): Record<string, string | undefined> {
  return {
    DatabaseStandby:
      durability.standbyNames || isStorageReplicated
        ? undefined
        : 'PostgreSQL has no synchronous standby, so it is a single point of failure: losing its disk loses ' +
          'acknowledged writes. Set synchronous_standby_names, or start the nodes with --replicated-storage if ' +
          'your provider replicates below PostgreSQL.',
    DatabasePageWrites: durability.fullPageWrites
      ? undefined
      : 'PostgreSQL has full_page_writes = off, so a power cut can damage it unless its file system never tears a page.',
  }
}

/** For a database that no longer has what it acknowledged. */
export function lostWrites(what: string): RipstopError {
  return new RipstopError(
    'damaged',
    `PostgreSQL has lost acknowledged writes to ${what}: it was restored to an earlier time, or a standby that ` +
      'lagged was promoted. This node starts again from what the database holds.',
  )
}
