#include "core/review/overlap.h"

#include "core/review/merge.h"
#include "core/review/review.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/shared_version.h"
#include "core/workspace/tree.h"

const char *const overlap_kind_names[] = { "same", "merges", "conflicts", NULL };

struct member {
	bool gets_items;
	struct session *session;
	struct review *reviews[PARTS_MAX + 1];	  /* For each directory, or NULL. */
	struct fork_points points[PARTS_MAX + 1]; /* They are read at the first conflict. */
};

/* A session's change at one path. A rename is at both of its paths. */
struct version {
	struct member *member;
	const struct review *review;
	struct change *change;
	bool is_target; /* The path is the new name of a rename. */
	struct version *next;
	/* These are set while its path is being compared. */
	bool is_pending; /* It could be read, and the workspace does not have it yet. */
	struct merge merge;
};

struct search {
	struct overlaps *out;
	bool lists_each; /* A file gets an item for each other session, not only for the worst. */
	struct member **members;
	size_t count;
	struct table paths; /* Maps an absolute path to a list of versions. */
};

static void versions_free(void *first)
{
	for (struct version *version = first, *next; version; version = next) {
		next = version->next;
		free(version);
	}
}

static void search_free(struct search *search)
{
	table_free(&search->paths, versions_free);
	for (size_t i = 0; i < search->count; i++) {
		for (size_t j = 0; j <= PARTS_MAX; j++) {
			review_free(search->members[i]->reviews[j]);
			fork_points_free(&search->members[i]->points[j]);
		}
		session_free(search->members[i]->session);
		free(search->members[i]);
	}
	free(search->members);
}

static void add_version(struct search *search, struct version given)
{
	scoped_free char *key =
		path_join(given.review->overlay.session->workspace,
			  given.is_target ? given.change->path : change_old_path(given.change));
	struct version *version = xcalloc(1, sizeof(*version));

	*version = given;
	version->next = table_put(&search->paths, key, version);
}

static void add_directory(struct search *search, struct member *member,
			  const struct session *directory)
{
	struct review *review;
	struct error unused;

	if (review_open_brief(&review, directory, &unused) < 0)
		return;
	member->reviews[directory->index] = review;
	array_foreach(struct change, change, review->changes, review->count) {
		add_version(search, (struct version){ member, review, .change = change });
		if (change->from)
			add_version(search,
				    (struct version){ member, review, change, .is_target = true });
	}
}

static void add_member(struct search *search, const char *id, bool gets_items)
{
	struct member *member = xcalloc(1, sizeof(*member));
	struct error unused;

	*array_push(search->members, search->count) = member;
	member->gets_items = gets_items;
	if (session_open(&member->session, id, &unused) < 0 || member->session->pack)
		return;
	for (size_t i = 0; i <= member->session->part_count; i++)
		add_directory(search, member, session_directory(member->session, i));
}

static void report(struct search *search, const struct version *own, const struct version *other,
		   enum overlap_kind kind)
{
	const struct session *session = other->member->session;
	struct overlap *item;

	if (!own->member->gets_items)
		return;
	item = array_push(search->out->items, search->out->count);
	*item = (struct overlap){ .path = part_path(own->review->overlay.session,
						    own->change->path),
				  .other_name = xstrdup(session->name ?: session->id),
				  .kind = kind };
	memcpy(item->session, own->member->session->id, sizeof(item->session));
	memcpy(item->other, session->id, sizeof(item->other));
}

/* Merging each version with the workspace first gives them one base, even if a session is behind.
 */
static void load(struct version *version)
{
	const struct overlay *overlay = &version->review->overlay;
	struct change *change = version->change;
	struct merge *merge = &version->merge;
	struct error unused;

	version->is_pending =
		change_open(change, overlay, &unused) == 0 && change->hunk_count &&
		!review_is_in_workspace(version->review, change) &&
		merge_change(merge, change, overlay, true, FAVOUR_THEIRS, &unused) == 0 &&
		(change->from || merge->conflict ||
		 !file_state_same(&merge->result.state, &merge->host.state));
	change_close(change);
}

static const struct side *outcome(const struct version *version)
{
	return version->merge.conflict ? &version->merge.wanted : &version->merge.result;
}

static bool is_clean(const struct side *base, const struct side *ours, const struct side *theirs)
{
	struct merge merge = { .host = *ours, .wanted = *theirs };
	struct error unused;
	int result = merge_sides(&merge, base, &unused);

	text_free(&merge.result.text);
	return result == 0 && !merge.conflict;
}

static const struct fork_points *points_of(const struct version *version)
{
	const struct session *directory = version->review->overlay.session;
	struct fork_points *points = &version->member->points[directory->index];
	struct error unused;

	if (!points->count)
		fork_points_read(points, directory, &unused);
	return points;
}

/* A sync merges from this version too. */
static bool is_clean_since_fork(const struct version *a, const struct version *b)
{
	const struct overlay *overlay = &a->review->overlay;
	const char *path = a->change->path;
	struct side ancestor = { 0 };
	scoped_strlist forks = { 0 };
	const struct fork_point *point;
	struct base shared;
	struct error unused;
	bool result;

	fork_points_list(points_of(b), &forks);
	point = fork_points_find(points_of(a), b->member->session->id, &forks);
	if (shared_version_find(&shared, overlay, point, path, &unused) <= 0)
		return false;
	ancestor.state = shared.state;
	result = overlay_read_base(&ancestor.text, overlay, path, &shared, &unused) >= 0 &&
		 is_clean(&ancestor, outcome(a), outcome(b));
	text_free(&ancestor.text);
	return result;
}

static enum overlap_kind compare(const struct version *a, const struct version *b)
{
	const struct side *ours = outcome(a), *theirs = outcome(b);
	bool has_same_path = text_equal(a->change->path, b->change->path);
	bool is_same = file_state_same(&ours->state, &theirs->state);
	bool can_merge = ours->state.kind && theirs->state.kind;

	if (is_same && has_same_path)
		return OVERLAP_SAME;
	/* Edits follow one rename, but not two different ones, and nothing follows a deletion. */
	if (a->change->from && b->change->from)
		can_merge &= has_same_path && text_equal(a->change->from, b->change->from);
	else
		can_merge &= !a->is_target && !b->is_target;
	return (can_merge && is_clean(&a->merge.host, ours, theirs)) ||
			       (has_same_path && is_clean_since_fork(a, b))
		       ? OVERLAP_MERGES
		       : OVERLAP_CONFLICTS;
}

static void compare_with_others(struct search *search, const struct version *own,
				const struct version *first)
{
	const struct version *worst = NULL;
	enum overlap_kind worst_kind = OVERLAP_SAME;

	for (const struct version *other = first; other && worst_kind != OVERLAP_CONFLICTS;
	     other = other->next) {
		enum overlap_kind kind;

		if (!other->is_pending || other->member == own->member)
			continue;
		kind = compare(own, other);
		if (search->lists_each) {
			report(search, own, other, kind);
		} else if (!worst || kind > worst_kind) {
			worst = other;
			worst_kind = kind;
		}
	}
	if (worst)
		report(search, own, worst, worst_kind);
}

static void compare_path(struct search *search, struct version *first)
{
	bool is_wanted = false;

	for (const struct version *each = first; each; each = each->next)
		is_wanted |= each->member->gets_items;
	if (!is_wanted || !first->next)
		return;
	for (struct version *each = first; each; each = each->next)
		load(each);
	for (const struct version *each = first; each; each = each->next)
		if (each->is_pending && each->member->gets_items)
			compare_with_others(search, each, first);
	for (struct version *each = first; each; each = each->next)
		merge_free(&each->merge);
}

static bool leaves_file(const struct version *version)
{
	return version->change->new.state.kind && (version->is_target || !version->change->from);
}

/* One session's file may be where another needs a directory. */
static void compare_parents(struct search *search, const char *path, const struct version *first)
{
	scoped_free char *above = xstrdup(path);

	while (tree_go_up(above))
		for (const struct version *file = table_get(&search->paths, above); file;
		     file = file->next)
			for (const struct version *inner = first; inner; inner = inner->next)
				if (leaves_file(file) && leaves_file(inner) &&
				    file->member != inner->member) {
					report(search, file, inner, OVERLAP_CONFLICTS);
					report(search, inner, file, OVERLAP_CONFLICTS);
				}
}

static int by_place(const struct overlap *a, const char *id, const char *path)
{
	int order = id ? strcmp(a->session, id) : 0;

	return order || !path ? order : strcmp(a->path, path);
}

static int worst_first(const void *left, const void *right)
{
	const struct overlap *a = left, *b = right;

	return by_place(a, b->session, b->path)
		       ?: (int)b->kind - (int)a->kind ?: strcmp(a->other, b->other);
}

/* Renames and directories can give a change several items for the same thing. */
static void drop_repeats(const struct search *search)
{
	struct overlaps *all = search->out;
	scoped_table seen = { 0 };
	size_t kept = 0;

	array_sort(all->items, all->count, sizeof(*all->items), worst_first);
	array_foreach(struct overlap, item, all->items, all->count) {
		scoped_free char *key = xasprintf(
			"%s%s", search->lists_each ? item->other : item->session, item->path);

		if (!table_put(&seen, key, all)) {
			all->items[kept++] = *item;
			continue;
		}
		free(item->path);
		free(item->other_name);
	}
	all->count = kept;
}

static void compare_all(struct search *search)
{
	table_foreach(entry, &search->paths) {
		compare_path(search, entry->value);
		compare_parents(search, entry->key, entry->value);
	}
	drop_repeats(search);
}

struct probe {
	struct table paths, parents; /* Those of the changes that get items. */
	const char *top;	     /* The directory that is being probed. */
	bool has_found;
};

static void probe_free(struct probe *probe)
{
	table_free(&probe->paths, NULL);
	table_free(&probe->parents, NULL);
}

static int probe_entry(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct probe *probe = context;
	scoped_free char *path = path_join(probe->top, entry->path);
	bool is_parent = table_has(&probe->parents, path);

	probe->has_found |= table_has(&probe->paths, path) ||
			    (is_parent && (!S_ISDIR(entry->status.st_mode) ||
					   tree_is_opaque(entry->dir, entry->name)));
	return is_parent && !probe->has_found;
}

/* Rules out most sessions by the names in their upper layers, without opening them. */
static bool may_overlap(struct probe *probe, const struct session *listed)
{
	probe->has_found = false;
	for (size_t i = 0; i <= listed->part_count && !probe->has_found; i++) {
		const struct session *directory = session_directory(listed, i);
		scoped_free char *path = path_join(directory->path, SESSION_UPPER);
		scoped_fd int upper = table_has(&probe->parents, directory->workspace)
					      ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)
					      : -1;
		struct error unused;

		probe->top = directory->workspace;
		if (upper >= 0)
			tree_walk(upper, "", probe_entry, probe, &unused);
	}
	return probe->has_found;
}

static void search_for(struct search *search, const struct strlist *ids)
{
	scoped(probe_free) struct probe probe = { 0 };
	scoped_session_list list = { 0 };
	struct error unused;

	for (size_t i = 0; i < ids->count; i++)
		add_member(search, ids->items[i], true);
	if (!search->paths.count || session_list(&list, &unused) < 0)
		return;
	table_foreach(entry, &search->paths) {
		scoped_free char *above = xstrdup(entry->key);

		table_put(&probe.paths, above, NULL);
		while (tree_go_up(above))
			table_put(&probe.parents, above, NULL);
	}
	for (size_t i = 0; i < list.count; i++)
		if (!strlist_has(ids, list.items[i]->id) && may_overlap(&probe, list.items[i]))
			add_member(search, list.items[i]->id, false);
	compare_all(search);
}

void overlaps_find(struct overlaps *out, const struct strlist *ids)
{
	scoped(search_free) struct search search = { .out = out };

	search_for(&search, ids);
}

void overlaps_find_for(struct overlaps *out, const char *id)
{
	scoped(search_free) struct search search = { out, .lists_each = true };
	scoped_strlist ids = { 0 };

	strlist_add(&ids, id);
	search_for(&search, &ids);
}

const struct overlap *overlaps_of(const struct overlaps *all, const char *id, const char *path,
				  size_t *count)
{
	size_t first = 0;

	for (size_t end = all->count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (by_place(&all->items[middle], id, path) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (*count = 0;
	     first + *count < all->count && by_place(&all->items[first + *count], id, path) == 0;)
		++*count;
	return *count ? &all->items[first] : NULL;
}

void overlaps_free(struct overlaps *all)
{
	array_foreach(struct overlap, item, all->items, all->count) {
		free(item->path);
		free(item->other_name);
	}
	free(all->items);
	*all = (struct overlaps){ 0 };
}
