'use client'
import type { HealthEntity } from '@ripstop/core'
import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { api } from '@/live/trpc'

export function useHealth(includeHealthy = false): UseQueryResult<HealthEntity> {
  return useQuery({
    queryKey: ['health', includeHealthy],
    queryFn: (): Promise<HealthEntity> => api.health.query({ includeHealthy }),
    // The whole tree has an entity for every replica.
    refetchInterval: includeHealthy ? 5_000 : 1_000,
    placeholderData: keepPreviousData,
    gcTime: 0,
  })
}
