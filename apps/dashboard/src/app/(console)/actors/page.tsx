export { ActorsPage as default } from '@/features/actors/actors-page'
