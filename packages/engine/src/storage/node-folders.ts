import { hash } from 'node:crypto'
import { messageOf, RipstopError } from '@ripstop/core'
import type { BlobStore, MetadataStore } from '../backend.js'
import type { Disk } from '../environment.js'
import { packFile, readPackedFile, replaceFile } from './file-format.js'
import { LOG_FOLDER } from './log-files.js'
import { isDiskFull } from './segment.js'

const METADATA_FOLDER = 'cluster'
const METADATA_FILE = 'metadata'
const BLOB_FOLDER = 'blobs'

interface MetadataFile {
  term: number
  revision: number
  /** The folders of which a majority holds this. */
  nodes: string[]
  entries: [string, string][]
}

export const majorityOf = (count: number): number => Math.floor(count / 2) + 1

const readBlob = (disk: Disk, name: string): Promise<Buffer | undefined> =>
  readPackedFile(disk, 'blob', `${BLOB_FOLDER}/${name}`)

export interface NodeFoldersOptions {
  diskOf(node: string): Disk
  existing: string[]
  /** Which nodes the cluster has, according to its records. */
  nodesOf(entries: Map<string, string>): string[]
  /** The records of a new cluster. */
  initial: Map<string, string>
}

/** An embedded cluster's metadata and blobs: a copy in each node's folder, and a majority synced before use. */
export class NodeFolders implements MetadataStore, BlobStore {
  private term = 0
  private revision = 0
  private entries = new Map<string, string>()
  private nodes: string[] = []
  /** The last job of each lane. A slow folder works through its own queue and holds up no other. */
  private readonly lanes = new Map<string, Promise<void>>()
  /** Blobs that this manager stored and nobody has read. Most are chunks, which are large and read once. */
  private readonly unread = new Set<string>()

  constructor(private readonly options: NodeFoldersOptions) {}

  async open(): Promise<{ term: number; entries: Map<string, string> }> {
    const latest = await this.readLatest()
    this.entries = new Map(latest?.entries ?? this.options.initial)
    this.term = (latest?.term ?? 0) + 1
    this.nodes = latest?.nodes ?? []
    // Writing it back mends lost copies, and settles a write that the last manager left half done.
    await this.write(new Map())
    return { term: this.term, entries: new Map(this.entries) }
  }

  async write(changes: Map<string, string | undefined>): Promise<void> {
    for (const [key, value] of changes) {
      if (value === undefined) this.entries.delete(key)
      else this.entries.set(key, value)
    }
    const nodes = this.options.nodesOf(this.entries)
    const revision = ++this.revision
    const file: MetadataFile = { term: this.term, revision, nodes, entries: [...this.entries] }
    const bytes = packFile('metadata', Buffer.from(JSON.stringify(file)))
    await this.onMajority(nodes, METADATA_FILE, async (disk) => {
      if (revision < this.revision) throw new Error('A newer write took its place')
      await replaceFile(disk, METADATA_FOLDER, METADATA_FILE, bytes)
    })
    this.nodes = nodes
  }

  async put(bytes: Uint8Array): Promise<string> {
    const name = hash('sha256', bytes)
    const file = packFile('blob', bytes)
    await this.onMajority(this.nodes, BLOB_FOLDER, (disk) => replaceFile(disk, BLOB_FOLDER, name, file))
    this.unread.add(name)
    return name
  }

  /** Checks and mends every folder's copy, unless they were only just written. */
  async get(name: string): Promise<Uint8Array> {
    for (const node of this.unread.delete(name) ? this.nodes : []) {
      const copy = await readBlob(this.options.diskOf(node), name)
      if (copy) return copy
    }
    const copies = await Promise.all(this.nodes.map((node) => readBlob(this.options.diskOf(node), name)))
    const bytes = copies.find((copy) => copy !== undefined)
    if (!bytes) throw new RipstopError('damaged', `No node folder has a sound copy of ${BLOB_FOLDER}/${name}`)
    for (const [index, node] of this.nodes.entries()) {
      if (copies[index]) continue
      // A failed repair is tried again at the next read.
      this.inLane(node, BLOB_FOLDER, (disk) => replaceFile(disk, BLOB_FOLDER, name, packFile('blob', bytes))).catch(
        () => undefined,
      )
    }
    return bytes
  }

  async collect(isWanted: (name: string) => boolean): Promise<void> {
    for (const name of this.unread) if (!isWanted(name)) this.unread.delete(name)
    const removeUnwanted = async (disk: Disk): Promise<void> => {
      for (const name of await disk.list(BLOB_FOLDER)) if (!isWanted(name)) await disk.remove(`${BLOB_FOLDER}/${name}`)
    }
    await Promise.all(this.nodes.map((node) => this.inLane(node, BLOB_FOLDER, removeUnwanted)))
  }

  async vacate(leaving: string, needed: Iterable<string>, isWanted: (name: string) => boolean): Promise<void> {
    const lists = await Promise.all(
      this.nodes.map((node) =>
        this.options
          .diskOf(node)
          .list(BLOB_FOLDER)
          .catch(() => []),
      ),
    )
    const staying = this.nodes.filter((node) => node !== leaving)
    for (const name of new Set([...needed, ...lists.flat().filter(isWanted)].sort())) {
      const file = packFile('blob', await this.get(name))
      // Each folder takes this up after any repair that `get` began there.
      await this.onMajority(staying, BLOB_FOLDER, async (disk) =>
        (await readBlob(disk, name)) ? disk.syncFolder(BLOB_FOLDER) : replaceFile(disk, BLOB_FOLDER, name, file),
      )
    }
  }

  private async readLatest(): Promise<MetadataFile | undefined> {
    const { existing } = this.options
    const sound = new Map<string, MetadataFile>()
    let hasLogs = false
    for (const node of existing) {
      const disk = this.options.diskOf(node)
      const bytes = await readPackedFile(disk, 'metadata', `${METADATA_FOLDER}/${METADATA_FILE}`)
      if (bytes) sound.set(node, JSON.parse(bytes.toString()) as MetadataFile)
      // A folder that cannot be read may hold anything, and must not keep the others from being read.
      hasLogs ||= await disk.list(LOG_FOLDER).then(
        (names) => names.length > 0,
        () => true,
      )
    }
    const latest = [...sound.values()].sort((a, b) => b.term - a.term || b.revision - a.revision)[0]
    // Nodes start only after the first write, so without logs a minority means that it never finished.
    if (!hasLogs) return latest
    const lost = (latest?.nodes ?? existing).filter((node) => !sound.has(node))
    if (latest && lost.length < majorityOf(latest.nodes.length)) return latest
    throw new RipstopError(
      'damaged',
      `The cluster's metadata is missing or damaged in the folders of ${lost.join(', ')}, so what is left may be out ` +
        'of date. Put those folders back, or restore a backup into a new data folder. To go on with what is left, ' +
        `copy ${METADATA_FOLDER}/${METADATA_FILE} from a sound node folder into them.`,
    )
  }

  private onMajority(nodes: string[], lane: string, job: (disk: Disk) => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      let missing = majorityOf(nodes.length)
      let spare = nodes.length - missing
      for (const node of nodes) {
        this.inLane(node, lane, job).then(
          () => --missing === 0 && resolve(),
          (error: unknown) => {
            const code = isDiskFull(error) ? 'storageFull' : 'unavailable'
            if (--spare < 0)
              reject(new RipstopError(code, `A majority of node folders cannot be written: ${messageOf(error)}`))
          },
        )
      }
    })
  }

  private inLane(node: string, lane: string, job: (disk: Disk) => Promise<void>): Promise<void> {
    const key = `${node}/${lane}`
    const result = (this.lanes.get(key) ?? Promise.resolve()).then(() => job(this.options.diskOf(node)))
    this.lanes.set(
      key,
      result.catch(() => undefined),
    )
    return result
  }
}
