export { EventsPage as default } from '@/features/events/events-page'
