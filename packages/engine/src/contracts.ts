// The types that the published `ripstop/testing` names. Unlike the index, they lead to no library that users lack.
export type * from './cluster/running-cluster.js'
export type * from './environment.js'
export type * from './routing/front.js'
