import { RipstopError } from '@ripstop/core'
import type { Amounts, ParameterValue } from '@ripstop/core'
import { Argument, InvalidArgumentError, Option } from 'commander'
import { UNIT_MS } from '../terminal/format.js'

const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g

export function duration(text: string): number {
  const compact = text.toLowerCase().replaceAll(/\s/g, '')
  if (compact === '0') return 0
  if (compact === '' || compact.replaceAll(DURATION_PART, '') !== '') {
    throw new InvalidArgumentError('Give a duration with its unit, such as 500ms, 5s, 2m or 1h.')
  }
  const parts = [...compact.matchAll(DURATION_PART)]
  return Math.round(parts.reduce((ms, [, n, unit]) => ms + Number(n) * UNIT_MS[unit as keyof typeof UNIT_MS], 0))
}

export function wholeNumberIn(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\s*\d+\s*$/.test(text) ? Number(text) : NaN
    if (value >= min && value <= max) return value
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`
    throw new InvalidArgumentError(`It must be a whole number ${range}.`)
  }
}

export const wholeNumber = wholeNumberIn(0)

export function share(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+)\s*(%?)$/.exec(text.trim()) ?? []
  const value = Number(digits) / (percent ? 100 : 1)
  if (value <= 1) return value
  throw new InvalidArgumentError('Give a share from 0 to 1, or a percentage, such as 0.25 or 25%.')
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text]
}

/** For names that cannot hold a comma. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)]
}

export function splitPair(text: string): [string, string] {
  const [, key, value = ''] = /^\s*([^=]+?)\s*=(.*)$/s.exec(text) ?? []
  if (key === undefined) throw new InvalidArgumentError('Give it as KEY=VALUE.')
  return [key, value]
}

export function pair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [key, value] = splitPair(text)
  return { ...earlier, [key]: value }
}

/** For node properties, which have no declared type: `true`, `false` and numbers count as such. */
export function typedPair(text: string, earlier: Record<string, ParameterValue> = {}): Record<string, ParameterValue> {
  const [key, value] = splitPair(text)
  const isTyped = /^(true|false)$/.test(value) || (Number.isFinite(Number(value)) && String(Number(value)) === value)
  return { ...earlier, [key]: isTyped ? (JSON.parse(value) as ParameterValue) : value }
}

export function capacityOption(): Option {
  const description = 'how much of a resource it has, for the load of services; repeatable'
  return new Option('--capacity <name=amount>', description).argParser((text, earlier?: Amounts): Amounts => {
    const [name, amount] = splitPair(text)
    return { ...earlier, [name]: wholeNumber(amount) }
  })
}

function withChoices<Target extends Option | Argument>(target: Target, choices: readonly string[]): Target {
  return target.choices(choices).argParser((text: string) => {
    const choice = choices.find((candidate) => candidate.toLowerCase() === text.trim().toLowerCase())
    if (choice === undefined) throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.`)
    return choice
  }) as Target
}

export function choiceOption(flags: string, description: string, choices: readonly string[]): Option {
  return withChoices(new Option(flags, description), choices)
}

export function choiceArgument(name: string, description: string, choices: readonly string[]): Argument {
  return withChoices(new Argument(name, description), choices)
}

export function secretOption(): Option {
  return new Option('--secret <ENV_VAR>', 'pass this environment variable as a secret; repeatable').argParser(repeated)
}

/** Its errors never repeat the argument, which may be the secret itself. */
export function readSecrets(names: string[] | undefined): Record<string, string> | undefined {
  const entries = names?.map((name, index) => {
    const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined
    if (value) return [name, value] as const
    const which = /^[A-Z_][A-Z\d_]*$/.test(name) ? name : `number ${index + 1}`
    const form = 'It takes the name of an environment variable: API_KEY=… ripstop deploy PATH --secret API_KEY'
    throw new RipstopError('invalidArgument', `--secret ${which} names no variable that is set and not empty. ${form}`)
  })
  return entries && Object.fromEntries(entries)
}
