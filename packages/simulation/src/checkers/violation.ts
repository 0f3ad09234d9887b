/** The promises that the checkers hold the engine to. */
export type Rule =
  | 'lost write'
  | 'applied twice'
  | 'failed call applied'
  | 'half applied'
  | 'dirty read'
  | 'stale read'
  | 'not serializable'
  | 'two primaries'
  | 'replicas differ'
  | 'differs from the model'
  | 'out of order'
  | 'unexpected error'
  | 'bad upgrade'
  | 'no progress'
  | 'too little work'

export class Violation extends Error {
  override readonly name = 'Violation'

  constructor(
    readonly rule: Rule,
    detail: string,
  ) {
    super(`${rule}: ${detail}`)
  }
}
