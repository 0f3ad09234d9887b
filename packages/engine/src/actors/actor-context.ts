import {
  decodeFrozen,
  encodeValue,
  isPlainJson,
  randomId,
  RipstopError,
  type ActorId,
  type Encoded,
} from '@ripstop/core'
import type { ActorContext, ActorState, Reminder, Schedule, Send } from '@ripstop/sdk'
import { BaseContext } from '../services/context.js'
import { checkDuration } from '../services/scope.js'
import { checkSize, encodeForStorage } from '../state/state-host.js'
import { REMINDER, STATE } from './activation.js'
import { parseReminder, type StoredReminder } from './reminders.js'
import type { Turn } from './turn.js'

type AnyState = Record<string, unknown>

/** Smaller values decode faster than they can be looked up. */
const CACHED_VALUE_LENGTH = 256

function checkName(turn: Turn, name: unknown, what: string): asserts name is string {
  if (typeof name !== 'string' || !name.isWellFormed())
    throw new RipstopError('invalidArgument', `${what} must be well-formed text`)
  checkSize(name, what, turn.host.settings, 'maxKeyBytes')
}

function checkSchedule(schedule: Schedule): void {
  if (typeof schedule !== 'object' || schedule === null)
    throw new RipstopError('invalidArgument', 'A schedule is an object such as { dueMs: 1000 }')
  const { dueMs, periodMs } = schedule
  checkDuration(dueMs, 'dueMs')
  if (periodMs === undefined) return
  checkDuration(periodMs, 'periodMs')
  if (periodMs < 1) throw new RipstopError('invalidArgument', 'periodMs must be at least 1. Leave it out to fire once')
}

class TurnState implements ActorState<AnyState> {
  readonly #turn: Turn
  #lastText: Encoded | undefined
  #lastValue: unknown

  constructor(turn: Turn) {
    this.#turn = turn
  }

  get(key: string): unknown {
    const text = this.#turn.read(STATE + key) ?? this.#turn.executor.defaults.get(key)
    if (text === undefined) return undefined
    // Bytes cannot be frozen, so a value that may hold some is never shared between reads.
    if (text.length < CACHED_VALUE_LENGTH || !isPlainJson(text)) return decodeFrozen(text)
    if (text !== this.#lastText) [this.#lastText, this.#lastValue] = [text, decodeFrozen(text)]
    return this.#lastValue
  }

  set(key: string, value: unknown): void {
    const turn = this.#turn
    checkName(turn, key, 'A state key')
    turn.write(STATE + key, encodeForStorage(turn.host, value, key))
  }

  update(key: string, change: (current: unknown) => unknown): unknown {
    this.set(key, change(this.get(key)))
    return this.get(key)
  }

  has(key: string): boolean {
    return this.#turn.read(STATE + key) !== undefined
  }

  delete(key: string): boolean {
    return remove(this.#turn, STATE + key)
  }

  keys(): string[] {
    return this.#turn.slots(STATE).map((slot) => slot.slice(1))
  }
}

function remove(turn: Turn, slot: string): boolean {
  const isPresent = turn.read(slot) !== undefined
  if (isPresent) turn.write(slot, undefined)
  return isPresent
}

export class TurnContext extends BaseContext implements ActorContext<AnyState, unknown> {
  readonly #turn: Turn
  readonly state: ActorState<AnyState>

  constructor(turn: Turn) {
    super(turn)
    this.#turn = turn
    this.state = new TurnState(turn)
  }

  get id(): ActorId {
    return this.#turn.activation.id
  }

  get reminders(): ActorContext['reminders'] {
    const turn = this.#turn
    const { host } = turn
    return {
      set(name, schedule) {
        checkName(turn, name, "A reminder's name")
        checkSchedule(schedule)
        if (!turn.executor.options.onReminder)
          throw new RipstopError('invalidOperation', `${host.service} sets a reminder, but has no onReminder`)
        const reminder: StoredReminder = {
          dueAt: host.clock.now() + schedule.dueMs,
          periodMs: schedule.periodMs,
          args: encodeForStorage(host, [schedule.payload], `The reminder "${name}": payload`),
          nonce: randomId(host.random, 16),
          firing: 0,
        }
        turn.write(REMINDER + name, JSON.stringify(reminder))
      },
      delete: (name) => remove(turn, REMINDER + name),
      list: () =>
        turn.slots(REMINDER).map((slot): Reminder => {
          const { dueAt, periodMs, args } = parseReminder(turn.read(slot) as string)
          return {
            name: slot.slice(1),
            dueAt,
            ...(periodMs === undefined ? {} : { periodMs }),
            payload: (decodeFrozen(args) as unknown[])[0],
          }
        }),
    }
  }

  get timers(): ActorContext<AnyState, unknown>['timers'] {
    const turn = this.#turn
    const { timers } = turn.executor
    return {
      set(name, schedule, callback) {
        checkName(turn, name, "A timer's name")
        checkSchedule(schedule)
        if (typeof callback !== 'function') throw new RipstopError('invalidArgument', 'A timer needs a callback')
        turn.checkWritable()
        timers.set(turn.activation, name, schedule, callback as (ctx: unknown) => unknown)
      },
      delete: (name) => timers.delete(turn.activation, name),
    }
  }

  get send(): Send {
    return this.#turn.sender((write, bytes) => this.#turn.enlist(write, bytes))
  }

  get emit(): ActorContext['emit'] {
    const turn = this.#turn
    return (event, payload) => {
      checkName(turn, event, "An event's name")
      turn.checkWritable()
      const encoded = encodeValue(payload, 'payload', turn.host.settings.maxNesting)
      checkSize(encoded, "An event's payload", turn.host.settings, 'maxValueBytes')
      ;(turn.events ??= []).push([event, encoded])
    }
  }

  get committed(): ActorContext['committed'] {
    return async () => this.#turn.gate()
  }

  get destroy(): ActorContext['destroy'] {
    const turn = this.#turn
    return () => {
      turn.checkWritable()
      if (turn.outer)
        throw new RipstopError(
          'reentrantConflict',
          'A re-entrant call cannot destroy the actor under the turn that it re-entered',
        )
      turn.isDestroying = true
    }
  }
}
