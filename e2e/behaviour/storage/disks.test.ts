import { defineActor, defineApp } from 'ripstop'
import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'

const Note = defineActor({
  name: 'Note',
  partitions: 1,
  state: { text: '' },
  methods: {
    write: (ctx, text: string) => ctx.state.set('text', text),
    read: (ctx) => ctx.state.get('text'),
  },
})
const app = defineApp({ name: 'notes', version: '1.0.0', actors: [Note] })

test('growth is refused while too few replicas have room for a majority, and accepted once they have', () =>
  simulate({ app }, async (cluster) => {
    const note = cluster.actor(Note, 'a')
    const { replicas } = await cluster.partition('notes/Note/0')
    const [first, second] = replicas.filter(({ role }) => role !== 'primary').map(({ node }) => node)

    cluster.faults.lowDisk(first!)
    await note.write('one')
    await note.write('one, two')

    const makeRoom = cluster.faults.lowDisk(second!)
    await note.write('short')
    await cluster.sleep(100)
    await expect(note.write('something longer')).rejects.toMatchObject({
      code: 'storageFull',
      message: expect.stringMatching(new RegExp(`disk of (${first}|${second})`)),
    })
    await note.write('less')
    expect(await note.read()).toBe('less')

    makeRoom()
    await cluster.sleep(3_000)
    await note.write('something longer')
    expect(await note.read()).toBe('something longer')
  }))
