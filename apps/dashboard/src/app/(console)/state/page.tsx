export { StatePage as default } from '@/features/state/state-page'
