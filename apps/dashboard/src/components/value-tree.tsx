'use client'
import type { ValueView } from '@ripstop/core'
import { ChevronRight } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { cn } from '@/lib/cn'
import { formatCount, plural } from '@/lib/format'
import { branchKeyText, leafText, summarize, type BranchView, type LeafView } from '@/lib/value-text'

const OPEN_DEPTH = 2
/** A branch with more entries starts closed, unless it is the root. */
const OPEN_ENTRIES = 12
const LONG_TEXT_LENGTH = 400

const TYPE_NAMES: Record<ValueView['type'], string> = {
  string: 'string',
  number: 'number',
  boolean: 'boolean',
  null: 'null',
  undefined: 'undefined',
  bigint: 'bigint',
  date: 'Date',
  bytes: 'Uint8Array',
  array: 'Array',
  object: 'Object',
  map: 'Map',
  set: 'Set',
}

const LEAF_COLOURS: Record<LeafView['type'], string> = {
  string: 'text-ok',
  number: 'text-accent',
  bigint: 'text-accent',
  boolean: 'text-warning',
  date: 'text-warning',
  bytes: 'text-ink',
  null: 'text-muted',
  undefined: 'text-muted',
}

export function typeName(value: ValueView): string {
  const name = TYPE_NAMES[value.type]
  return 'entries' in value ? `${name}(${formatCount(value.entries.length + (value.omitted ?? 0))})` : name
}

/** A value with its real types. Branches stay open or closed as newer values replace it. */
export function ValueTree({ value }: { value: ValueView }): ReactNode {
  return (
    <div className="min-w-0 font-mono text-xs leading-6">
      <ValueNode value={value} depth={0} />
    </div>
  )
}

/** A value on one line, which is cut off where its place ends. */
export function ValueSummary({ value }: { value: ValueView }): ReactNode {
  return <span className="block truncate font-mono text-xs whitespace-pre">{summarize(value)}</span>
}

interface NodeProps<Value> {
  label?: ReactNode
  value: Value
  depth: number
}

function ValueNode({ value, ...props }: NodeProps<ValueView>): ReactNode {
  return 'entries' in value ? <Branch value={value} {...props} /> : <Leaf value={value} {...props} />
}

function Leaf({ label, value, depth }: NodeProps<LeafView>): ReactNode {
  const [isWhole, setWhole] = useState(false)
  const isLong = value.text.length > LONG_TEXT_LENGTH
  return (
    <div className={cn('wrap-anywhere', depth > 0 && 'pl-4.5')}>
      {label}
      <bdi className={cn('whitespace-pre-wrap', LEAF_COLOURS[value.type])}>
        {isLong && !isWhole ? summarize(value, LONG_TEXT_LENGTH) : leafText(value)}
      </bdi>{' '}
      {value.type !== 'null' && value.type !== 'undefined' && <Note>{typeName(value)}</Note>}{' '}
      {isLong && (
        <button type="button" className="font-sans text-accent underline" onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : 'Show more'}
        </button>
      )}{' '}
      {value.omitted ? <Omitted count={value.omitted} unit={value.type === 'bytes' ? 'byte' : 'character'} /> : null}
    </div>
  )
}

function Branch({ label, value, depth }: NodeProps<BranchView>): ReactNode {
  const [isOpen, setOpen] = useState(depth === 0 || (depth < OPEN_DEPTH && value.entries.length <= OPEN_ENTRIES))
  return (
    <div>
      <button
        type="button"
        aria-expanded={isOpen}
        className="flex w-full min-w-0 items-center gap-1 rounded text-left -outline-offset-2 hover:bg-sunken"
        onClick={() => setOpen(!isOpen)}
      >
        <ChevronRight className={cn('text-muted transition-transform', isOpen && 'rotate-90')} />
        <span className="truncate">
          {label}
          <Note>{typeName(value)}</Note> {!isOpen && <span className="text-muted">{summarize(value)}</span>}
        </span>
      </button>
      {isOpen && (
        <ul className="ml-1.5 border-l pl-1.5">
          {value.entries.map((entry, index) => (
            // The keys of a Map can be objects that read alike, so only a property's name identifies its entry.
            <li key={value.type === 'object' ? entry.key : index}>
              <ValueNode
                label={<EntryLabel type={value.type} name={entry.key} />}
                value={entry.value}
                depth={depth + 1}
              />
            </li>
          ))}
          {value.omitted ? (
            <li className="pl-4.5">
              <Omitted count={value.omitted} unit="item" />
            </li>
          ) : null}
        </ul>
      )}
    </div>
  )
}

function EntryLabel({ type, name }: { type: BranchView['type']; name: string }): ReactNode {
  if (type === 'set') return null
  return (
    <span className={cn('whitespace-pre-wrap', type === 'array' && 'text-muted')}>
      <bdi>{branchKeyText(type, name)}</bdi>
      {type === 'map' ? ' → ' : ': '}
    </span>
  )
}

function Note({ children }: { children: ReactNode }): ReactNode {
  return <span className="font-sans text-2xs whitespace-nowrap text-muted">{children}</span>
}

function Omitted({ count, unit }: { count: number; unit: string }): ReactNode {
  return <Note>({plural(count, `more ${unit}`)} not shown)</Note>
}
