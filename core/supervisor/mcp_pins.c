#include "core/supervisor/mcp_pins.h"

#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define PIN_FORMAT 1
#define PINS_MAX 8192
#define PINS_BYTES_MAX (128 << 20)

char *mcp_pins_path(const char *workspace, struct error *err)
{
	scoped_free char *state = directory_workspace_state(workspace, err);

	return state ? path_join(state, "mcp-pins") : NULL;
}

static char *file_name(const char *server, const char *tool)
{
	struct hasher *hasher = hasher_new();
	struct digest name;

	hasher_add_text(hasher, server);
	hasher_add_text(hasher, tool);
	name = hasher_finish(hasher);
	return xasprintf("%s.json", name.hex);
}

static int add_to_hash(const char *data, size_t length, void *hasher)
{
	hasher_add(hasher, data, length);
	return 0;
}

struct digest mcp_pins_reduce(json_t *definition)
{
	struct hasher *hasher = hasher_new();

	json_object_del(definition, "_meta");
	json_object_del(definition, "icons");
	json_dump_callback(definition, add_to_hash, hasher, JSON_COMPACT | JSON_SORT_KEYS);
	return hasher_finish(hasher);
}

enum pin_state mcp_pins_compare(const char *pins, const char *server, const char *tool,
				const struct digest *digest, json_t **pinned)
{
	scoped_free char *name = file_name(server, tool), *path = path_join(pins, name);
	scoped_buffer text = { 0 };
	scoped_json *pin = NULL;

	if (file_read(AT_FDCWD, path, &text, PINS_BYTES_MAX) < 0 && errno == ENOENT)
		return PIN_MISSING;
	pin = json_parse_line(buffer_text(&text), text.length);
	if (field_number(pin, "format") == PIN_FORMAT && field_is(pin, "sha256", digest->hex))
		return PIN_SAME;
	*pinned = json_incref(json_object_get(pin, "definition")) ?: json_object();
	return PIN_DIFFERS;
}

/* No pin is ever dropped to make room, or a server could flush its own by offering many tools. */
static bool has_room(int dir)
{
	scoped_strlist names = { 0 };
	off_t bytes = 0;

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		struct stat status;

		if (fstatat(dir, names.items[i], &status, 0) == 0)
			bytes += status.st_size;
	}
	return names.count < PINS_MAX && bytes < PINS_BYTES_MAX;
}

int mcp_pins_save(const char *pins, const char *server, const char *tool,
		  const struct digest *digest, const json_t *shown, struct error *err)
{
	scoped_free char *name = file_name(server, tool);
	scoped_json *pin = json_pack("{si ss ss ss sO}", "format", PIN_FORMAT, "server", server,
				     "tool", tool, "sha256", digest->hex, "definition", shown);
	scoped_fd int dir = -1;

	if (mkdir(pins, 0700) == 0 || errno == EEXIST)
		dir = open(pins, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return error_errno(err, "pin its definition in %s", pins);
	if (!file_exists(dir, name) && !has_room(dir))
		return error_set(err, "too many definitions are pinned; delete some from %s", pins);
	return json_save(dir, name, pin, err) < 0 ? error_wrap(err, "pin its definition") : 0;
}
