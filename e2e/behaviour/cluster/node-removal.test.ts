import { simulate } from 'ripstop/testing'
import { expect, test } from 'vitest'
import { backUp, restartAll, stageBackup } from '../collections/scripts.js'
import { shop } from './shop.js'

const blobsOn = (cluster, node) =>
  cluster
    .disk(node)
    .files()
    .flatMap(({ path }) => /^blobs\/(\w+)$/.exec(path)?.[1] ?? [])

test('the last old node keeps its files, and says why, until the new one has the bundles', () =>
  simulate({ app: shop('1', { tally: { replicas: { target: 1, min: 1 } } }), nodes: 1 }, async (cluster) => {
    const { api } = cluster
    await cluster.service('Tally').add('a', 1)
    await cluster.wait(api.addNode({}))
    const medium = cluster.disk('node-1')
    const { create } = medium
    medium.create = (path) => {
      if (path.startsWith('blobs/')) throw Object.assign(new Error('No space left'), { code: 'ENOSPC' })
      return create.call(medium, path)
    }
    const removal = await api.removeNode({ node: 'node-0' })
    await cluster.sleep(10_000)
    expect((await api.operation(removal)).waiting?.for).toMatch(/bundles.*node-0.*No space left/)

    medium.create = create
    await cluster.wait(removal)
    await restartAll(cluster)
    expect(await cluster.service('Tally').add('a', 1)).toBe(2)
  }))

test('a bundle outlasts its only node, even if that node cannot list its folder', () =>
  simulate({ app: shop('1', { tally: { replicas: { target: 1, min: 1 } } }), nodes: 1 }, async (cluster) => {
    await cluster.service('Tally').add('a', 1)
    await cluster.wait(cluster.api.addNode({}))
    const { tree } = cluster.disk('node-0')
    const list = tree.list.bind(tree)
    tree.list = (folder) => {
      if (folder.startsWith('blobs')) throw Object.assign(new Error('Too many open files'), { code: 'EMFILE' })
      return list(folder)
    }
    await cluster.wait(cluster.api.removeNode({ node: 'node-0' }))
    await restartAll(cluster)
    expect(await cluster.service('Tally').add('a', 1)).toBe(2)
  }))

test('a backup that is staged for a restore outlasts every node that it was given to', () =>
  simulate({ app: shop(), nodes: 3 }, async (cluster) => {
    const { api } = cluster
    await cluster.service('Tally').add('a', 1)
    const staged = await stageBackup(api, await backUp(cluster, 'shop'))
    const old = cluster.nodes
    for (const _ of old) await cluster.wait(api.addNode({}))
    for (const node of old) await cluster.wait(api.removeNode({ node }))
    expect(blobsOn(cluster, 'node-3')).toEqual(expect.arrayContaining(staged.chunks.flat()))
    await cluster.wait(api.restore({ ...staged, isForced: true }))
    expect(await cluster.service('Tally').add('a', 1)).toBe(2)
  }))
