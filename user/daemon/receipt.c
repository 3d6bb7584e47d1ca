/* Makes each record appear exactly once, wherever the daemon is killed. */
#include "daemon/receipt.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): the store is atomic */
void receipt_take(const struct daemon *daemon, __u64 *receipt)
{
	__atomic_store_n(receipt, audit_log_health(daemon->log).seq, __ATOMIC_SEQ_CST);
}

static void receipt_settle(__u64 *receipt, uint64_t found_seq)
{
	if (*receipt > found_seq)
		*receipt = 0;
}

void receipts_settle(void *daemon, uint64_t found_seq)
{
	const struct kernel *kernel = &((struct daemon *)daemon)->kernel;

	for (size_t i = 0; i < BATCH_RECORDS; i++)
		receipt_settle(&kernel->ledger->batch_receipts[i], found_seq);
	for (struct slot *slot = kernel->slots; slot < kernel->slots + SLOTS_MAX; slot++) {
		if (slot->lost_receipt > found_seq)
			__atomic_store_n(&slot->lost_recorded, slot->lost_before, __ATOMIC_SEQ_CST);
		receipt_settle(&slot->lost_receipt, found_seq);
		receipt_settle(&slot->trip_receipt, found_seq);
		receipt_settle(&slot->start_receipt, found_seq);
		receipt_settle(&slot->reload_receipt, found_seq);
		receipt_settle(&slot->end_receipt, found_seq);
	}
}
