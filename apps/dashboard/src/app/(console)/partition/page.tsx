export { PartitionPage as default } from '@/features/partition/partition-page'
