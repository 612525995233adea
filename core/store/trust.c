#include "core/store/trust.h"

#include "core/store/directories.h"
#include "core/util/file.h"

#define PIN_FILE "trusted"

bool trust_is_pinned(const char *workspace, const struct digest *digest)
{
	struct error ignored;
	scoped_fd int dir = directory_open_workspace_state(workspace, &ignored);
	scoped_buffer pin = { 0 };

	return dir >= 0 && file_read(dir, PIN_FILE, &pin, HASH_LENGTH) == 0 &&
	       text_equal(pin.data, digest->hex);
}

int trust_pin(const char *workspace, const struct digest *digest, struct error *err)
{
	scoped_fd int dir = directory_open_workspace_state(workspace, err);

	return dir < 0 ? -1
		       : file_replace(dir, PIN_FILE, digest ? digest->hex : "",
				      digest ? HASH_LENGTH : 0, err);
}
