#include "core/review/git_facts.h"

#include <fcntl.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/json.h"
#include "core/base/path.h"
#include "core/git/libgit2_init.h"
#include "core/review/git_settings.h"
#include "core/store/places.h"

#define FACTS_FILE "git.json"
#define SOURCE_BYTES_MAX (16 << 20)

static struct digest fingerprint(const struct strlist *sources, const struct strlist *keys)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, getenv("HOME"));
	hasher_add_text(hasher, getenv("XDG_CONFIG_HOME"));
	for (size_t i = 0; i < keys->count; i++)
		hasher_add_text(hasher, keys->items[i]);
	for (size_t i = 0; i < sources->count; i++) {
		scoped_buffer text = { 0 };
		int code = file_read(AT_FDCWD, sources->items[i], &text, SOURCE_BYTES_MAX) < 0
				   ? errno
				   : 0;

		hasher_add(hasher, &code, sizeof(code));
		hasher_add_field(hasher, text.data, text.length);
	}
	return hasher_finish(hasher);
}

/* The fingerprint comes first, so that a file which changes meanwhile is read again next time. */
static json_t *find_out(const char *workspace, const struct strlist *keys)
{
	git_repository *repository = git_open_workspace(workspace);
	scoped_free char *exclude = path_join(
		repository ? git_repository_commondir(repository) : ".git", "info/exclude");
	scoped_free char *here = NULL, *anywhere = NULL;
	scoped_strlist sources = { 0 };
	scoped_buffer carried = { 0 };
	json_t *record = json_object();
	struct digest digest;

	git_repository_free(repository);
	git_settings_list_sources(&sources, workspace);
	digest = fingerprint(&sources, keys);
	git_settings_carry(&carried, workspace, keys);
	here = git_settings_ignore_file(workspace);
	anywhere = git_settings_ignore_file(NULL);
	field_set_list(record, "sources", &sources);
	field_set_text(record, "fingerprint", digest.hex);
	field_set_text(record, "carried", buffer_text(&carried));
	field_set_text(record, "ignore_file", here);
	field_set_text(record, "users_ignore", anywhere);
	field_set_text(record, "exclude_file", exclude);
	return record;
}

void git_facts_get(struct git_facts *facts, const char *workspace, const struct strlist *keys)
{
	struct error ignored;
	scoped_fd int dir = place_open_workspace_state(workspace, &ignored);
	scoped_json *record = json_read(dir, FACTS_FILE, &ignored);
	scoped_strlist sources = { 0 };
	struct digest digest;

	field_list(record, "sources", &sources);
	digest = fingerprint(&sources, keys);
	if (!field_is(record, "fingerprint", digest.hex)) {
		json_decref(record);
		record = find_out(workspace, keys);
		json_save(dir, FACTS_FILE, record, &ignored);
	}
	*facts = (struct git_facts){ field_bytes_or_empty(record, "carried"),
				     field_bytes_or_empty(record, "ignore_file"),
				     field_bytes_or_empty(record, "users_ignore"),
				     field_bytes_or_empty(record, "exclude_file") };
}
