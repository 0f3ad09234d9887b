import { asOf, type Call } from '../checkers/history.js'
import {
  checkAtMostOnce,
  checkStrictlySerializable,
  type Lists,
  type ListTransaction,
} from '../checkers/serializability.js'
import type { Audit, Stage } from './workload.js'

/** The transactions of a workload whose state is lists of call ids. */
export class ListLog {
  private readonly transactions: ListTransaction[] = []

  constructor(
    private readonly stage: Stage,
    private readonly isPersisted: boolean,
  ) {}

  begin(description: string, appends: readonly string[]): Call<Lists> {
    const call = this.stage.history.begin<Lists>(description)
    this.transactions.push({ call, appends })
    return call
  }

  check(final: Lists, { cut, isVolatileStateIntact }: Audit): void {
    if (!this.isPersisted && (cut || !isVolatileStateIntact)) return checkAtMostOnce(this.transactions, final)
    checkStrictlySerializable(
      this.transactions.map(({ call, appends }) => ({ call: asOf(call, cut), appends })),
      final,
    )
  }
}
