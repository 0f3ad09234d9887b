export { FaultsPage as default } from '@/features/faults/faults-page'
