/** Joins class names; a later Tailwind class overrides an earlier one. */
export { twMerge as cn } from 'tailwind-merge'
