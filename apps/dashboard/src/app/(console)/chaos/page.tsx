export { ChaosPage as default } from '@/features/chaos/chaos-page'
