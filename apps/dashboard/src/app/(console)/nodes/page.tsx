export { NodesPage as default } from '@/features/nodes/nodes-page'
