import type { Dice } from './dice.js'
import { VirtualFile } from './file.js'

class Folder {
  entries = new Map<string, Entry>()
  readonly durable = new Map<string, Entry>()
}
type Entry = Folder | VirtualFile

interface Place {
  folder: Folder
  name: string
}

/** A creation, a removal or a rename. Power loss keeps or drops it whole. */
interface Move {
  entry: Entry
  from?: Place
  to?: Place
}

export function diskError(code: string, detail: string): Error {
  return Object.assign(new Error(`${code}: ${detail}`), { code })
}

const namesOf = (path: string): string[] => path.split('/').filter((name) => name !== '' && name !== '.')

/** The names in one node's folder: as they are now, and as they would be after a power loss. */
export class FileTree {
  private readonly root = new Folder()
  private unsynced: Move[] = []

  file(path: string): VirtualFile | undefined {
    const entry = this.find(namesOf(path))
    if (entry instanceof Folder) throw diskError('EISDIR', `${path} is a folder`)
    return entry
  }

  create(path: string): VirtualFile {
    const names = namesOf(path)
    const name = names.pop() ?? ''
    let folder = this.root
    for (const above of names) {
      const entry = folder.entries.get(above) ?? this.move({ entry: new Folder(), to: { folder, name: above } })
      if (!(entry instanceof Folder)) throw diskError('ENOTDIR', `${above} in ${path} is a file`)
      folder = entry
    }
    return this.move({ entry: new VirtualFile(), to: { folder, name } })
  }

  list(path: string): string[] {
    const entry = this.find(namesOf(path))
    return entry instanceof Folder ? [...entry.entries.keys()] : []
  }

  /** Every file, by its path. */
  files(folder = this.root, prefix = ''): [string, VirtualFile][] {
    return [...folder.entries].flatMap(([name, entry]): [string, VirtualFile][] =>
      entry instanceof Folder ? this.files(entry, `${prefix}${name}/`) : [[prefix + name, entry]],
    )
  }

  rename(fromPath: string, toPath: string): void {
    const from = this.placeOf(fromPath)
    const to = this.placeOf(toPath)
    const entry = from?.folder.entries.get(from.name)
    if (!entry || !to) throw diskError('ENOENT', `cannot rename ${fromPath} to ${toPath}`)
    const target = to.folder.entries.get(to.name)
    if (target instanceof Folder && target.entries.size > 0) throw diskError('ENOTEMPTY', `${toPath} holds files`)
    this.move({ entry, from, to })
  }

  /** A folder goes one file at a time, so a power loss can leave any part of it. */
  remove(path: string): void {
    for (const name of this.list(path)) this.remove(`${path}/${name}`)
    const from = this.placeOf(path)
    const entry = from?.folder.entries.get(from.name)
    if (entry) this.move({ entry, from })
  }

  syncFolder(path: string): void {
    const names = namesOf(path)
    const folder = this.find(names)
    if (!folder) throw diskError('ENOENT', `there is no folder ${path}`)
    const entries = new Set(names.map((_, index) => this.find(names.slice(0, index + 1))))
    const synced = new Set<Move>()
    // Backwards, since a move that becomes durable takes the earlier moves of its entry along.
    for (const move of this.unsynced.toReversed()) {
      if (move.from?.folder !== folder && move.to?.folder !== folder && !entries.has(move.entry)) continue
      entries.add(move.entry)
      synced.add(move)
    }
    for (const move of this.unsynced) if (synced.has(move)) apply(move, 'durable')
    this.unsynced = this.unsynced.filter((move) => !synced.has(move))
  }

  losePower(dice: Dice): void {
    for (const move of this.unsynced.splice(0)) if (dice.chance(0.5)) apply(move, 'durable')
    const seen = new Set<Entry>()
    const revert = (folder: Folder): void => {
      for (const [name, entry] of folder.durable) {
        // Two renames of which only the second survived must not leave one file under two names.
        if (seen.has(entry)) folder.durable.delete(name)
        else if (entry instanceof Folder) revert(entry)
        else entry.losePower(dice)
        seen.add(entry)
      }
      folder.entries = new Map(folder.durable)
    }
    revert(this.root)
  }

  private move<Moved extends Entry>(move: Move & { entry: Moved }): Moved {
    apply(move, 'entries')
    this.unsynced.push(move)
    return move.entry
  }

  private find(names: string[]): Entry | undefined {
    let entry: Entry | undefined = this.root
    for (const name of names) entry = entry instanceof Folder ? entry.entries.get(name) : undefined
    return entry
  }

  private placeOf(path: string): Place | undefined {
    const names = namesOf(path)
    const name = names.pop()
    const folder = this.find(names)
    return name !== undefined && folder instanceof Folder ? { folder, name } : undefined
  }
}

function apply({ entry, from, to }: Move, view: 'entries' | 'durable'): void {
  if (from && (!to || from.folder[view].get(from.name) === entry)) from.folder[view].delete(from.name)
  to?.folder[view].set(to.name, entry)
}
