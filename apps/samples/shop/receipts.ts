import { defineStatefulService, type StatefulContext } from 'ripstop'
import { refusal } from './refusal.js'

export interface Receipt {
  cart: string
  order: number
  items: Record<string, number>
  amount: number
  paidAt: Date
}

/** The demo runs for days, so only the latest are kept. */
const RECEIPTS_KEPT = 1_000

const printerOf = (ctx: StatefulContext) =>
  ctx.state.dictionary<string, { printed: number; isJammed: boolean }>('printer')
const NEW_PRINTER = { printed: 0, isJammed: false }

export const Receipts = defineStatefulService({
  name: 'Receipts',
  methods: {
    /** Carts reach this by `send`. If it keeps throwing, the message becomes a dead letter. */
    async record(ctx, receipt: Receipt): Promise<void> {
      const receipts = await ctx.state.dictionary<number, Receipt>('receipts')
      const printer = await printerOf(ctx)
      await ctx.state.transact(async (tx) => {
        const { printed, isJammed } = (await printer.get(tx, 'status', { lock: 'update' })) ?? NEW_PRINTER
        if (isJammed) throw refusal('printerJammed', 'The receipt printer is jammed')
        await printer.set(tx, 'status', { printed: printed + 1, isJammed })
        await receipts.set(tx, printed + 1, receipt)
        await receipts.delete(tx, printed + 1 - RECEIPTS_KEPT)
      })
    },

    async count(ctx): Promise<number> {
      const printer = await printerOf(ctx)
      return ctx.state.transact(async (tx) => ((await printer.get(tx, 'status')) ?? NEW_PRINTER).printed)
    },

    async setPrinterJammed(ctx, isJammed: boolean): Promise<void> {
      if (typeof isJammed !== 'boolean') throw refusal('invalidSwitch', 'Pass true or false')
      const printer = await printerOf(ctx)
      await ctx.state.transact((tx) =>
        printer.addOrUpdate(tx, 'status', { ...NEW_PRINTER, isJammed }, (_key, status) => ({ ...status, isJammed })),
      )
    },
  },
})
