import { randomBytes } from 'node:crypto'
import { RipstopError } from '@ripstop/core'
import type { Session } from './session.js'

const SCHEMA_VERSION = 1

const TABLES = `
  create table ripstop.cluster (
    is_only boolean primary key default true check (is_only),
    schema_version integer not null,
    network_key bytea,
    admin_token_hash text,
    -- Counts the changes to this row and to the nodes.
    revision bigint not null default 0
  );
  create table ripstop.nodes (
    name text primary key,
    incarnation bigint not null,
    host text not null,
    port integer not null,
    -- The latest term whose manager it could not reach, though both had the database.
    unreachable_term bigint
  );
  create table ripstop.manager (
    is_only boolean primary key default true check (is_only),
    term bigint not null default 0,
    holder text,
    lease_ms bigint not null default 0,
    renewals bigint not null default 0,
    -- Orders the writes of one term.
    writes bigint not null default 0
  ) with (fillfactor = 10);
  create table ripstop.metadata (key text primary key, value text not null) with (fillfactor = 50);
  create table ripstop.blobs (name text, index integer, data bytea not null, primary key (name, index));

  create table ripstop.partitions (
    id bigint primary key,
    epoch bigint not null,
    leader bigint not null,
    -- The sequence number of the last record.
    head bigint not null default 0,
    checkpoint_sequence bigint not null default 0,
    checkpoint_epoch bigint not null default 0,
    checkpoint_chunks integer not null default 0
  ) with (fillfactor = 10);
  -- A row holds the records from first to last.
  create table ripstop.log (
    partition bigint, last bigint, first bigint not null, epoch bigint not null, data bytea not null,
    primary key (partition, last)
  );
  create table ripstop.checkpoints (
    partition bigint, sequence bigint, epoch bigint, index integer, data bytea not null,
    primary key (partition, sequence, epoch, index)
  );
  alter table ripstop.blobs alter data set storage external;
  alter table ripstop.log alter data set storage external;
  alter table ripstop.checkpoints alter data set storage external;

  insert into ripstop.cluster (schema_version) values (${SCHEMA_VERSION});
  insert into ripstop.manager default values;`

// One statement, so that a process that stops half-way holds no lock.
const CREATE_IF_MISSING = `
  do $$ begin
    perform pg_advisory_xact_lock(hashtext('ripstop schema'));
    if not exists (select from pg_namespace where nspname = 'ripstop') then create schema ripstop; end if;
    if not exists (select from pg_tables where schemaname = 'ripstop' and tablename = 'cluster') then ${TABLES} end if;
  end $$`

const NO_PRIVILEGE = '42501'

/** Creates the schema in a new database, and gives the key that the cluster's processes know each other by. */
export async function openSchema(session: Session): Promise<Buffer> {
  try {
    await session.query(CREATE_IF_MISSING)
    const [found] = await session.query<{ version: number }>('select schema_version as version from ripstop.cluster')
    if (found?.version !== SCHEMA_VERSION) {
      throw new RipstopError(
        'unsupportedFormat',
        `The database has version ${found?.version} of Ripstop's schema, and this Ripstop reads version ` +
          `${SCHEMA_VERSION}. Run the Ripstop that wrote it, or a newer one.`,
      )
    }
    const [row] = await session.query<{ key: Buffer }>(
      'update ripstop.cluster set network_key = coalesce(network_key, $1) returning network_key as key',
      [randomBytes(32)],
    )
    return (row as { key: Buffer }).key
  } catch (error) {
    const cause = (error as Error).cause as NodeJS.ErrnoException | undefined
    if (cause?.code !== NO_PRIVILEGE) throw error
    throw new RipstopError(
      'forbidden',
      `PostgreSQL: ${cause.message}. Ripstop's role must own the database, or a schema in it called ripstop.`,
    )
  }
}
