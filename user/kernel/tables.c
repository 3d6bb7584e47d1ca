/* Places compiled tables in the kernel's slabs. */
#include "kernel/tables.h"

#include "base/cleanup.h"
#include "bpf/match.h"

#include <bpf/bpf.h>
#include <sodium.h>
#include <string.h>
#include <sys/mman.h>

/* A header holds a 64-bit number, and a table that starts a cache line is read a little faster. */
#define ALIGN_CELLS 16U

/* A table's part of its slab. Mapping no more than that keeps the slabs out of the daemon's resident size. */
struct view {
	void *pages;
	size_t bytes;
	uint32_t *cells;
};

static void view_close(struct view *view)
{
	if (view->pages)
		munmap(view->pages, view->bytes);
}

#define auto_view __attribute__((cleanup(view_close)))

static int slab_open(const struct tables *tables, uint32_t slab)
{
	uint32_t id;
	int r = kernel_map_get(tables->kernel, MAP_SLABS, &slab, &id);

	return r < 0 ? r : bpf_map_get_fd_by_id(id);
}

static int view_open(const struct tables *tables, uint32_t address, size_t cell_count, struct view *ret_view)
{
	auto_close int fd = slab_open(tables, address >> TABLE_SLAB_SHIFT);
	size_t offset = (address & (TABLE_MAX_CELLS - 1)) * sizeof(uint32_t);
	size_t into_page = offset % sysconf(_SC_PAGESIZE);
	size_t bytes = into_page + cell_count * sizeof(uint32_t);

	if (fd < 0)
		return fd;

	char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(offset - into_page));
	if (pages == MAP_FAILED)
		return -errno;
	*ret_view = (struct view){ pages, bytes, (uint32_t *)(pages + into_page) };
	return 0;
}

void tables_init(struct tables *tables, struct kernel *kernel)
{
	tables->kernel = kernel;
	TAILQ_INIT(&tables->list);
	randombytes_buf(tables->hash_key, sizeof(tables->hash_key));
}

/* Returns how many went. */
static size_t tables_drop(struct tables *tables, bool all)
{
	size_t dropped = 0;

	for (struct table *table = TAILQ_FIRST(&tables->list), *next; table; table = next) {
		next = TAILQ_NEXT(table, link);
		if (table->users && !all)
			continue;
		TAILQ_REMOVE(&tables->list, table, link);
		free(table);
		dropped++;
	}
	return dropped;
}

void tables_free(struct tables *tables)
{
	tables_drop(tables, true);
}

/* A hook may still be reading a table that a reload replaced. Updating a map of maps outwaits every hook. */
static bool tables_forget_unused(struct tables *tables)
{
	if (!tables_drop(tables, false))
		return false;

	auto_close int first = slab_open(tables, 0);
	kernel_map_put(tables->kernel, MAP_SLABS, &(uint32_t){ 0 }, &first);
	return true;
}

static int slab_ensure(const struct tables *tables, uint32_t slab)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	uint32_t id;

	if (kernel_map_get(tables->kernel, MAP_SLABS, &slab, &id) == 0)
		return 0;

	auto_close int fd =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, "cordon_slab", sizeof(uint32_t),
			       (TABLE_MAX_CELLS + SLAB_SLACK_CELLS) * sizeof(uint32_t), 1, &options);
	return fd < 0 ? fd : kernel_map_put(tables->kernel, MAP_SLABS, &slab, &fd);
}

/* The lowest address with room for `cell_count` cells in one slab. */
static uint64_t room_find(const struct tables *tables, uint32_t cell_count)
{
	uint64_t address = 0;

	for (const struct table *table = TAILQ_FIRST(&tables->list);; table = TAILQ_NEXT(table, link)) {
		if (address % TABLE_MAX_CELLS + cell_count > TABLE_MAX_CELLS)
			address += TABLE_MAX_CELLS - address % TABLE_MAX_CELLS;
		if (!table || address + cell_count <= table->address)
			return address;
		address = (table->address + table->header.cell_count + ALIGN_CELLS - 1) & ~(ALIGN_CELLS - 1);
	}
}

static struct table *table_insert(struct tables *tables, uint32_t address, const uint32_t *cells)
{
	struct table *table = calloc(1, sizeof(*table));
	struct table *after = TAILQ_FIRST(&tables->list);

	if (!table)
		return NULL;
	table->address = address;
	table->users = 1;
	memcpy(&table->header, cells, sizeof(table->header));
	while (after && after->address < address)
		after = TAILQ_NEXT(after, link);
	if (after)
		TAILQ_INSERT_BEFORE(after, table, link);
	else
		TAILQ_INSERT_TAIL(&tables->list, table, link);
	return table;
}

static int table_load(struct tables *tables, const struct policy_table *compiled, struct error *err,
		      struct table **ret_table)
{
	auto_view struct view view = { 0 };
	uint64_t address = room_find(tables, compiled->cell_count);

	if (address >= TABLE_MAX_CELLS && tables_forget_unused(tables))
		address = room_find(tables, compiled->cell_count);
	if (address >> TABLE_SLAB_SHIFT >= SLABS_MAX)
		return error_say(err, -ENOSPC,
				 "the running sandboxes' policies fill all the room for tables");

	int r = slab_ensure(tables, address >> TABLE_SLAB_SHIFT);
	if (r == 0)
		r = view_open(tables, address, compiled->cell_count, &view);
	if (r < 0 || !view.cells)
		return error_set(err, r, "cannot load the policy into the kernel");

	memcpy(view.cells, compiled->cells, compiled->cell_count * sizeof(uint32_t));
	((struct table_header *)view.cells)->id = ++tables->kernel->ledger->last_table_id;
	*ret_table = table_insert(tables, address, view.cells);
	return *ret_table ? 0 : error_set(err, -ENOMEM, "cannot load the policy");
}

int table_acquire(struct tables *tables, const struct policy_table *compiled, const struct table *unlike,
		  struct error *err, struct table **ret_table)
{
	unsigned char hash[crypto_shorthash_siphashx24_BYTES];
	struct table *table;

	/* Keyed, so that one user cannot craft a table that another's sandbox would be given. */
	crypto_shorthash_siphashx24(hash, (const unsigned char *)compiled->cells,
				    compiled->cell_count * sizeof(uint32_t), tables->hash_key);
	TAILQ_FOREACH (table, &tables->list, link) {
		if (table != unlike && memcmp(table->hash, hash, sizeof(hash)) == 0) {
			table->users++;
			*ret_table = table;
			return 0;
		}
	}

	int r = policy_table_check(compiled, err);
	if (r == 0)
		r = table_load(tables, compiled, err, &table);
	if (r < 0 || !table)
		return r;
	memcpy(table->hash, hash, sizeof(hash));
	*ret_table = table;
	return 0;
}

struct table *table_adopt(struct tables *tables, uint32_t address)
{
	auto_view struct view view = { 0 };
	struct table *table;

	TAILQ_FOREACH (table, &tables->list, link) {
		if (table->address == address) {
			table->users++;
			return table;
		}
	}
	view_open(tables, address, sizeof(struct table_header) / sizeof(uint32_t), &view);
	return view.cells ? table_insert(tables, address, view.cells) : NULL;
}

void table_release(struct table *table)
{
	if (table)
		table->users--;
}

void tables_trim(struct tables *tables)
{
	uint32_t needed = 1;
	const struct table *table;
	uint32_t id;

	TAILQ_FOREACH (table, &tables->list, link)
		if (table->users)
			needed = (table->address >> TABLE_SLAB_SHIFT) + 1;
	if (kernel_map_get(tables->kernel, MAP_SLABS, &needed, &id) < 0)
		return;
	tables_forget_unused(tables);
	while (kernel_map_delete(tables->kernel, MAP_SLABS, &needed) == 0)
		needed++;
}

int table_rule_peer(const struct tables *tables, const struct table *table, const struct peer *peer,
		    struct ruling *ret_ruling)
{
	auto_view struct view view = { 0 };

	int r = view_open(tables, table->address, table->header.cell_count, &view);
	if (r < 0 || !view.cells)
		return r;

	struct matcher m = { .cells = view.cells };
	__u32 cursor = match_start(&m, START_CONNECT);
	for (size_t i = 0; i < sizeof(peer->address); i++)
		cursor = match_hex(&m, cursor, peer->address[i]);
	*ret_ruling = *match_ruling(&m, match_hex(&m, match_hex(&m, cursor, peer->port >> 8), peer->port));
	return 0;
}
