// The entry of a throwaway thread that describes one bundle.
import { parentPort, workerData } from 'node:worker_threads'
import { encodeError } from '@ripstop/core'
import { describeBundle } from './evaluate-bundle.js'
import type { InspectReply } from './inspect-bundle.js'

function describe(): InspectReply {
  try {
    return { description: describeBundle(workerData as string) }
  } catch (error) {
    return { error: encodeError(error) }
  }
}

parentPort!.postMessage(describe())
