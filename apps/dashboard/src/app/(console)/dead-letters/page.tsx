export { DeadLettersPage as default } from '@/features/dead-letters/dead-letters-page'
