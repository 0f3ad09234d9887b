import { defineActor, defineApp } from 'ripstop'

const counter = <const Name extends string>(name: Name, partitions: number) =>
  defineActor({
    name,
    partitions,
    state: { count: 0 },
    methods: { add: (ctx, by: number) => ctx.state.update('count', (count) => count + by) },
  })

export const wideApp = (partitions: number) =>
  defineApp({ name: 'wide', version: '1.0.0', actors: [counter('One', 1), counter('Many', partitions)] })
