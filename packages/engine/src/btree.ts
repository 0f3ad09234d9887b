import sortedBtree from 'sorted-btree'

// Node's loader gives the whole CommonJS export, where test runners unwrap its default.
export const BTree = sortedBtree.default ?? (sortedBtree as unknown as typeof sortedBtree.default)
export type BTree<K, V> = InstanceType<typeof BTree<K, V>>
