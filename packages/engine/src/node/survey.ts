import type { Page } from '@ripstop/core'
import type { ReplicaRequest, Survey } from '../routing/requests.js'

/** Asks a node's replicas one after another. One that cannot answer, as when it is no longer primary, is left out. */
export async function answerSurvey(
  { replicas, method, input, maxItems }: Survey,
  ask: (request: ReplicaRequest) => unknown,
): Promise<[partition: string, answer: unknown][]> {
  const answers: [string, unknown][] = []
  let limit = maxItems
  for (const [partition, replica] of replicas) {
    if (limit === 0) break
    try {
      const answer = await ask({ replica, method, input: limit === undefined ? input : { ...input, limit } })
      if (limit !== undefined) limit -= (answer as Page<unknown>).items.length
      answers.push([partition, answer])
    } catch {
      // The asker sees the gap, and learns the reason if it asks that partition alone.
    }
  }
  return answers
}
