import type { ValueView } from '@ripstop/core'

export type BranchView = Extract<ValueView, { entries: unknown }>
export type LeafView = Exclude<ValueView, BranchView>

/** Controls, and marks that are invisible or reorder the text around them. Joiners stay: emoji and scripts need them. */
const HIDDEN_CHARACTERS = /[\p{Cc}\p{Bidi_Control}\u00ad\u200b\u2028\u2029\u2060\ufeff]/gu
const SUMMARY_LENGTH = 120

const BRACKETS: Record<BranchView['type'], [open: string, close: string]> = {
  array: ['[', ']'],
  object: ['{', '}'],
  map: ['Map {', '}'],
  set: ['Set {', '}'],
}

/** Spells out hidden characters, so that two keys that differ never look the same. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN_CHARACTERS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

export function quote(text: string): string {
  return revealHidden(JSON.stringify(text))
}

export function leafText({ type, text }: LeafView): string {
  return type === 'string' ? quote(text) : type === 'bigint' ? `${text}n` : text
}

/** A property name is quoted unless code could do without. The keys of other branches come written as code. */
export function branchKeyText(type: BranchView['type'], key: string): string {
  return type === 'object' && !/^[\p{L}_$][\p{L}\d_$]*$/u.test(key) ? quote(key) : revealHidden(key)
}

/** One line of about `room` characters. It looks only at as much of the value as it shows. */
export function summarize(value: ValueView, room = SUMMARY_LENGTH): string {
  if (!('entries' in value)) {
    const text = value.text.slice(0, Math.max(room, 24)).toWellFormed()
    return leafText({ ...value, text }) + (value.omitted || text.length < value.text.length ? '…' : '')
  }
  const [open, close] = BRACKETS[value.type]
  const separator = value.type === 'object' ? ': ' : value.type === 'map' ? ' → ' : undefined
  const parts: string[] = []
  let left = room - open.length
  for (const entry of value.entries) {
    if (left <= 0) break
    const label = separator ? branchKeyText(value.type, entry.key.slice(0, room)) + separator : ''
    const part = label + summarize(entry.value, left - label.length)
    parts.push(part)
    left -= part.length + 2
  }
  if (value.omitted || parts.length < value.entries.length) parts.push('…')
  return open + parts.join(', ') + close
}
