import { stripVTControlCharacters, styleText } from 'node:util'

/** Control characters but for tab and newline, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu

function escape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}

/** Text from elsewhere, with all that a terminal would obey written out as an escape. JSON keeps its meaning. */
export function plain(text: string): string {
  return text.replaceAll('\r\n', '\n').replaceAll(UNSAFE, escape)
}

type Colour = 'red' | 'yellow' | 'green' | 'cyan' | 'dim' | 'bold'

/** Text that is safe to print. Only this module makes it, so no other text can reach the terminal unescaped. */
class Styled {
  constructor(readonly text: string) {}
}

export type { Styled }
export type Text = string | number | Styled | undefined

function hasColour(): boolean {
  return process.stdout.isTTY && process.stdout.hasColors()
}

/** One line: a line break in the text is written out too. */
export function render(text: Text): string {
  if (text instanceof Styled) return text.text
  return plain(String(text ?? ''))
    .replaceAll('\n', '\\n')
    .replaceAll('\t', '\\t')
}

export function paint(colour: Colour, text: Text): Styled {
  const rendered = render(text)
  return new Styled(rendered && hasColour() ? styleText(colour, rendered) : rendered)
}

export function join(parts: Text[], separator = ' '): Styled {
  return new Styled(parts.map(render).filter(Boolean).join(separator))
}

export function widthOf(text: Text): number {
  return stripVTControlCharacters(render(text)).length
}

export function pad(text: Text, width: number): Styled {
  return new Styled(render(text) + ' '.repeat(Math.max(0, width - widthOf(text))))
}

const COLOURS_OF_STATES: Record<string, Colour> = Object.fromEntries([
  ...['ok', 'up', 'ready', 'active', 'closed', 'completed', 'succeeded', 'done'].map((state) => [state, 'green']),
  ...['error', 'down', 'quorumLoss', 'open', 'rolledBack', 'failed', 'denied'].map((state) => [state, 'red']),
  ...['info', 'debug', 'pending', 'finished', 'stopped'].map((state) => [state, 'dim']),
])

/** A state's own word, coloured by how it stands. */
export function state(word: string | undefined): Styled {
  return paint(COLOURS_OF_STATES[word ?? ''] ?? 'yellow', word)
}
